import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { extension, golem, ROOT } from "./support/project.js";
import { background, eventually, hostFor } from "./support/running.js";

const cwd = extension(
  `import { writeFileSync } from "node:fs";
import { type ToolContext, ToolError, tool } from "golem-agent-sdk";
console.log("noise on import");
export class Loud { run() { writeFileSync("channel-ran", ""); } }
export const tools = {
  /**
   * Echo the arguments.
   * @param code A code.
   */
  echo: (code: string, count = 1, tags: string[] = []) => (console.log("noise"), { code, count, tags }),
  stock: { show: (id: number) => \`item \${id}\` },
  sour() { throw new ToolError("too sour"); },
  colour: () => "\\x1b[2Jwiped\\x07",
  setting: () => process.env.GREETING,
  who: ({ caller }: ToolContext) => caller.origin,
  long: () => "x".repeat(3_000_000),
  guarded: tool({ permission: "ask", run: () => "ran" }),
  hang: ({ signal }: ToolContext) => new Promise(() => { console.log("hanging"); signal.onabort = () => console.log("aborted"); }),
};`,
  {
    golem: { channel: { id: "loud", entrypoint: "./index.ts:Loud" } },
    files: { ".env": '\ufeff# a comment\r\n  \r\nGREETING = "hello there"\r\n' },
  },
);
const run = (...args) => golem(args, { cwd });

describe("habits", () => {
  test("--version, and --help with examples", async () => {
    expect((await run("--version")).stdout).toBe(JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8")).version);
    expect(await run("--help")).toMatchObject({
      exitCode: 0,
      stdout: expect.stringMatching(/Examples:\n {2}golem new/),
    });
    expect((await run("call", "--help")).stdout).toMatch(/Examples:\n {2}golem call/);
  });

  test.each([
    [["serve"], /command of the Golem host/],
    [["extension", "remove", "x"], /command of the Golem host/],
    [["lsit"], /unknown command "lsit".*"list"/],
    [["--tool", "a:b"], /unknown option '--tool'[\s\S]*--tools/],
    [["--provider", "mod:Class"], /--provider must be id=module:Class/],
    [["--name", "a", "--name", "b"], /given twice/],
    [["--name"], /argument missing/],
    [["call"], /missing required argument/],
    [["call", "echo", "--args", "[1]"], /--args must be a JSON object/],
    [["call", "stock", "show", "7", "8"], /"8" is one value too many.*\nUsage: golem call stock_show <id>$/],
    [["call", "echo", "a", "code=b"], /code is given twice.*\nUsage: golem call echo <code> \[count\] \[tags\.{3}\]$/],
    [["start", "--inspect=0.0.0.0:9229"], /0 to 65535/],
    [["call", "echo", '{"code":"a"}'], /put --args before/],
    [["dev", "--port", "http"], /0 to 65535/],
    [["dev", "--model", "gpt"], /provider:model/],
  ])("%j is wrong usage", async (args, message) => {
    expect(await run(...args)).toMatchObject({ exitCode: 2, stdout: "", stderr: expect.stringMatching(message) });
  });
});

describe("list", () => {
  test("--json is what the host gets, and no channel starts", async () => {
    const listed = JSON.parse((await run("list", "--json")).stdout);
    const [{ tools, channels }] = (await hostFor(cwd, { channels: false })).registrations();
    const withText = tools.map((tool) => ({ description: "", ...tool }));
    expect(listed).toEqual({ name: "sample", tools: withText, providers: [], channels });
    expect(() => readFileSync(join(cwd, "channel-ran"))).toThrow("ENOENT");
  });

  test("it shows each tool's text and schema, for a folder elsewhere", async () => {
    const { stdout } = await golem(["list", cwd]);
    expect(stdout).toMatch(/^echo\n {2}Echo the arguments\.\n[\s\S]*"A code\."[\s\S]*channel loud$/);
  });
});

describe("call", () => {
  test.each([
    [["echo", "code=007", "count=2", 'tags=["a"]'], '{"code":"007","count":2,"tags":["a"]}'],
    [["echo", "--args", '{"code":"a=b"}'], '{"code":"a=b","count":1,"tags":[]}'],
    [["stock", "show", "id=7"], "item 7"],
    [["stock_show", "id=7"], "item 7"],
    [["stock", "show", "-7"], "item -7"],
    [["echo", "007", "2", "--", "--help", "--inspect"], '{"code":"007","count":2,"tags":["--help","--inspect"]}'],
    [["colour"], "\\u001b[2Jwiped\\u0007"],
    [["setting"], "hello there"],
    [["who"], "cli"],
  ])("%j prints only the result", async (args, stdout) => {
    expect(await run("call", ...args)).toMatchObject({ exitCode: 0, stdout });
  });

  test("a mistyped key is refused, and so is one that is like no argument", async () => {
    const refused = await run("call", "echo", "code=a", "cuont=2");
    expect(refused).toMatchObject({ exitCode: 1, stdout: "" });
    expect(refused.stderr).toContain('cuont is not an argument. Did you mean "count"?');
    const unknown = await run("call", "echo", "code=a", "cnt=2");
    expect(unknown).toMatchObject({ exitCode: 1, stdout: "" });
    expect(unknown.stderr).toContain("cnt is not an argument. The arguments here are code, count");
  });

  test("a long result arrives whole", async () => {
    expect((await run("call", "long")).stdout).toHaveLength(3_000_000);
  });

  test.each([
    [["sour"], "error: too sour"],
    [["echo"], "code"],
    [["ehco", "a", "2"], 'unknown tool: ehco. Did you mean "echo"?'],
    [["guarded"], "nobody to ask"],
  ])("%j fails", async (args, message) => {
    const stderr = expect.stringContaining(message);
    expect(await run("call", ...args)).toMatchObject({ exitCode: 1, stdout: "", stderr });
  });

  test("Ctrl-C aborts the tool", async () => {
    const { child, printed } = background(["call", "hang"], { cwd });
    await eventually(() => expect(printed()).toContain("hanging"));
    child.kill("SIGINT");
    expect(await child).toMatchObject({ exitCode: 130, stderr: expect.stringContaining("aborted") });
  });

  test.each(["SIGINT", "SIGTERM"])("%s aborts a tool that has only just begun", async (signal) => {
    const folder = extension(`import type { ToolContext } from "golem-agent-sdk";
export const tools = {
  early: ({ signal }: ToolContext) => new Promise(() => {
    signal.onabort = () => console.log("aborted");
    setInterval(() => {}, 1000);
    process.kill(process.pid, "${signal}");
  }),
};`);
    const result = await golem(["call", "early"], { cwd: folder });
    expect(result).toMatchObject({ exitCode: 130, stderr: expect.stringContaining("aborted") });
  });

  test.each(["", "await new Promise(setImmediate);"])(
    "Ctrl-C ends a tool that never yields, after %j",
    async (before) => {
      const folder = extension(`export const tools = {
  async spin() { ${before} console.log("spinning"); Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20_000); },
};`);
      const { child, printed } = background(["call", "spin"], { cwd: folder });
      await eventually(() => expect(printed()).toContain("spinning"));
      child.kill("SIGINT");
      expect(await child).toMatchObject({ exitCode: 130, stderr: expect.stringContaining("did not stop") });
    },
  );
});
