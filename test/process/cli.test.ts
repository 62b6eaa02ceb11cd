import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { expectStartsDespite } from "../support/damaged-cache.js";
import { extension, golem } from "../support/project.js";
import { background, eventually, hostFor } from "../support/running.js";

const cwd = extension(
  `import { writeFileSync } from "node:fs";
import { log, type ToolContext, ToolError, tool } from "golem-agent-sdk";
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
  say(text: string) { log.info(text); },
  early: (name: string, { signal }: ToolContext) => new Promise(() => {
    signal.onabort = () => console.log("aborted");
    setInterval(() => {}, 1000);
    process.kill(process.pid, name);
  }),
  hang: ({ signal }: ToolContext) => new Promise(() => { console.log("hanging"); signal.onabort = () => console.log("aborted"); }),
};`,
  {
    golem: { channel: { id: "loud", entrypoint: "./index.ts:Loud" } },
    files: { ".env": '\ufeff# a comment\r\n  \r\nGREETING = "hello there"\r\n' },
  },
);
const run = (...args) => golem(args, { cwd });

test("wrong usage exits 2 with the fix", async () => {
  for (const [args, message] of [
    [["lsit"], /unknown command "lsit".*"list"/],
    [["call"], /missing required argument/],
    [["call", "echo", "--args", "[1]"], /--args must be a JSON object/],
    [["call", "stock", "show", "7", "8"], /"8" is one value too many.*\nUsage: golem call stock_show <id>$/],
    [["call", "echo", "a", "code=b"], /code is given twice.*\nUsage: golem call echo <code> \[count\] \[tags\.{3}\]$/],
    [["call", "echo", '{"code":"a"}'], /put --args before/],
  ]) {
    expect(await run(...args), `${args}`).toMatchObject({
      exitCode: 2,
      stdout: "",
      stderr: expect.stringMatching(message),
    });
  }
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
  test("prints only the result, and a long one arrives whole", async () => {
    for (const [args, stdout] of [
      [["echo", "code=007", "count=2", 'tags=["a"]'], '{"code":"007","count":2,"tags":["a"]}'],
      [["echo", "--args", '{"code":"a=b"}'], '{"code":"a=b","count":1,"tags":[]}'],
      [["stock", "show", "id=7"], "item 7"],
      [["stock_show", "id=7"], "item 7"],
      [["stock", "show", "-7"], "item -7"],
      [["echo", "007", "2", "--", "--help", "--inspect"], '{"code":"007","count":2,"tags":["--help","--inspect"]}'],
      [["colour"], "\\u001b[2Jwiped\\u0007"],
      [["setting"], "hello there"],
      [["who"], "cli"],
    ]) {
      expect(await run("call", ...args), `${args}`).toMatchObject({ exitCode: 0, stdout });
    }
    expect((await run("call", "long")).stdout).toHaveLength(3_000_000);
  });

  test("a word after a search is its query, though the two also spell a tool's name", async () => {
    const folder = extension(`import { toolset } from "golem-agent-sdk";
export const tools = toolset({ api_search_repos: () => "ran" }, { search: "api" });`);
    const { stdout } = await golem(["call", "api_search", "repos"], { cwd: folder });
    expect(JSON.parse(stdout)).toMatchObject([{ name: "api_search_repos" }]);
  });

  test("a failure exits 1, with its message on standard error", async () => {
    for (const [args, message] of [
      [["sour"], "error: too sour"],
      [["echo"], "code"],
      [["ehco", "a", "2"], 'unknown tool: ehco. Did you mean "echo"?'],
      [["guarded"], "nobody to ask"],
      [["echo", "code=a", "cuont=2"], 'cuont is not an argument. Did you mean "count"?'],
      [["echo", "code=a", "cnt=2"], "cnt is not an argument. The arguments here are code, count"],
    ]) {
      const stderr = expect.stringContaining(message);
      expect(await run("call", ...args), `${args}`).toMatchObject({ exitCode: 1, stdout: "", stderr });
    }
  });

  test("the log goes to standard error, and can neither drive the terminal, nor forge an entry, nor be endless", async () => {
    const say = (text) => run("call", "say", "--args", JSON.stringify({ text }));
    expect(await say("a\u001b[2J\nerror: forged")).toMatchObject({
      stdout: "ok",
      stderr: "noise on import\ninfo: [say #1] a\\u001b[2J\n  error: forged",
    });
    expect((await say("x".repeat(100_000))).stderr.length).toBeLessThan(16_500);
  });

  test("Ctrl-C aborts the tool, and a signal does even when the tool has only just begun", async () => {
    const { child, printed } = background(["call", "hang"], { cwd });
    await eventually(() => expect(printed()).toContain("hanging"));
    child.kill("SIGINT");
    const aborted = { exitCode: 130, stderr: expect.stringContaining("aborted") };
    expect(await child).toMatchObject(aborted);
    for (const signal of ["SIGINT", "SIGTERM"])
      expect(await run("call", "early", signal), signal).toMatchObject(aborted);
  });
});

describe("call --help", () => {
  const document = {
    openapi: "3.0.0",
    info: { title: "Pets", version: "1" },
    paths: {
      "/pets/{id}": {
        get: {
          operationId: "show",
          summary: "Show a pet.",
          parameters: [{ name: "id", in: "path", required: true, schema: { type: "integer", minimum: 10 } }],
          responses: { 200: { description: "A pet." } },
        },
      },
    },
  };
  const folder = extension(
    `import { writeFileSync } from "node:fs";
import { onStart, tool } from "golem-agent-sdk";
onStart(() => writeFileSync("hook-ran", ""));
export const tools = {
  /**
   * Convert a length.
   * @param value How many.
   */
  convert: (value: number, from: "km" | "mi", digits = 2, tags?: string[]) => value,
  units: (from: "c" | "f", to: "c" | "f") => from + to,
  stock: {
    /** Show \x1b[2Jan item. */
    show: (id: number) => id,
    add: tool({
      enabled: () => false,
      input: { type: "object", required: ["item"], properties: { item: { type: "object", required: ["name"], properties: { name: { type: "string", maxLength: 9 } } } } },
      run: () => 1,
    }),
  },
};`,
    {
      golem: {
        env: { API_KEY: { description: "A key.", required: true } },
        openapi: { pets: { spec: "./pets.json", baseUrl: "http://127.0.0.1:1" } },
      },
      files: { "pets.json": document },
    },
  );
  const help = (...words) => golem(["call", ...words, "--dir", folder]);

  test("it shows a tool's arguments, with no hook and no setting", async () => {
    const { stdout, exitCode } = await help("convert", "5", "--help");
    expect([exitCode, existsSync(join(folder, "hook-ran"))]).toEqual([0, false]);
    expect(stdout).toBe(`Usage: golem call convert <value> <from> [digits] [tags...]

Convert a length.

Arguments, by position or as key=value:
  value   a number; required
          How many.
  from    one of "km", "mi"; required
  digits  a number; default: 2
  tags    an array, each item a string; optional

Example:
  golem call convert 1 km`);
  });

  test("it shows a nested object, an API's operation, a group, and an example whose values differ", async () => {
    for (const [words, shown] of [
      [
        ["stock", "add", "-h"],
        /\n {4}name {2}a string \(at most 9 characters\); required\n[\s\S]*'item={"name":"NAME"}'$/,
      ],
      [["--help", "pets", "show"], /Show a pet[\s\S]*id {2}an integer \(at least 10\); required[\s\S]*pets_show 10$/],
      [["stock", "--help"], /^Tools:\n {2}stock_show {2}Show \\u001b\[2Jan item\.\n\n/],
      [["units", "--help"], /golem call units c f$/],
    ]) {
      expect(await help(...words), `${words}`).toMatchObject({ exitCode: 0, stdout: expect.stringMatching(shown) });
    }
  });

  test("it fails for a name that is no tool's", async () => {
    for (const [words, shown] of [
      [["stock", "shwo", "7"], /unknown tool: stock_shwo\. Did you mean "stock_show"\?$/],
      [["zzz"], /unknown tool: zzz\.\nTools:\n {2}convert +Convert a length\.\n {2}pets_show/],
    ]) {
      expect(await help(...words, "-h"), `${words}`).toMatchObject({
        exitCode: 1,
        stdout: "",
        stderr: expect.stringMatching(shown),
      });
    }
  });
});

test("a start is unharmed by damage to the cache", () => {
  const damages = { index: "cut short", code: "changed and still valid", "source map": "missing" };
  return expectStartsDespite((part) => damages[part]);
});
