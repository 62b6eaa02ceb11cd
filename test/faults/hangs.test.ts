import { setTimeout as sleep } from "node:timers/promises";
import { execa } from "execa";
import { startHost } from "golem-agent-sdk/testing";
import { describe, expect, onTestFinished, test } from "vitest";
import { extension, golem, write } from "../support/project.js";
import { dev, eventually, hostFor, launch } from "../support/running.js";

const BLOCKERS = `import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { tool } from "golem-agent-sdk";
const limited = (run: () => unknown) => tool({ timeout: 1000, input: { type: "object" }, run });
export const tools = {
  loop: limited(() => { for (;;); }),
  afterAwait: limited(async () => { await sleep(10); for (;;); }),
  promises: limited(async () => { for (;;) await null; }),
  pattern: limited(() => /^(a+)+$/.test("a".repeat(64) + "!")),
  native: limited(() => execFileSync(process.execPath, ["-e", "const { ppid } = process; setInterval(() => ppid === process.ppid || process.exit(), 50)"])),
  waiting: limited(() => { console.log("waiting"); while (!existsSync("go")); return "done"; }),
  patient() { while (!existsSync("go")); return "done"; },
  async bystander() { console.log("standing by"); await sleep(600_000); },
};`;

// Each of these waits 10 s or more, so the cases of a test run side by side.
test("a tool that never yields is named, and past its time limit the process ends", async () => {
  const folder = extension(BLOCKERS);
  await golem(["list", folder]);
  const cases = [
    { name: "loop", ending: { exitCode: 1 } },
    { name: "afterAwait", ending: { exitCode: 1 } },
    { name: "promises", ending: { exitCode: 1 } },
    { name: "pattern", ending: { exitCode: 1 } },
    { name: "native", ending: { signal: "SIGKILL" } },
  ];
  async function check({ name, ending }) {
    const host = await hostFor();
    const { child, printed } = await launch(host, folder);
    const bystander = host.callAsModel("bystander");
    await eventually(() => expect(printed()).toContain("standing by"));
    const answer = await host.callAsModel(name);

    expect(await child, name).toMatchObject(ending);
    const cause = `${name} has blocked the event loop for 10 s, past the time limit of 1 s`;
    expect(printed().trim().split("\n").at(-1)).toBe(
      `error: ${cause}. Ending the process, so that it can be started again.`,
    );
    const told = ending.exitCode ? `error: the extension has ended: ${cause}` : expect.stringMatching(/^error: /);
    expect([answer, await bystander]).toEqual([told, told]);
  }
  await Promise.all(cases.map(check));
});

test("a block within the time limit, a stopped process, a paused debugger and a long call at a save are no hangs", async () => {
  async function withinItsLimit() {
    const folder = extension(BLOCKERS);
    const host = await hostFor(folder);
    const call = host.call("patient");
    await eventually(() => expect(host.output()).toContain("warning: patient has blocked the event loop for 10 s."));
    write(folder, { go: "" });
    expect(await call).toBe("done");
  }

  // A machine that sleeps is the same to the process: its clocks jump, and none of its threads has run.
  async function stoppedProcess() {
    const folder = extension(BLOCKERS);
    const host = await hostFor();
    const { child, printed } = await launch(host, folder);
    const call = host.callAsModel("waiting");
    await eventually(() => expect(printed()).toContain("waiting"));
    child.kill("SIGSTOP");
    await sleep(12_000);
    child.kill("SIGCONT");
    await sleep(1500);
    write(folder, { go: "" });
    await call;
    expect(await host.call("patient")).toBe("done");
    expect(printed()).not.toContain("blocked");
  }

  async function pausedDebugger() {
    const source = `import { tool } from "golem-agent-sdk";
export const tools = { paused: tool({ timeout: 1000, run() { const stillHere = ""; debugger; return stillHere; } }), ping: () => "pong" };`;
    const host = await hostFor();
    const { printed } = await launch(host, extension(source), { env: { NODE_OPTIONS: "--inspect=127.0.0.1:0" } });
    const client = execa(process.execPath, ["inspect", /ws:\/\/([^/]+)/.exec(printed())[1]], { reject: false });
    onTestFinished(() => void client.kill("SIGKILL"));
    let shown = "";
    client.stdout.on("data", (chunk) => {
      shown += chunk;
    });
    await eventually(() => expect(shown).toContain("debug>"));
    const call = host.callAsModel("paused");
    await eventually(() => expect(shown).toContain("break in"));

    await sleep(13_000);
    client.stdin.write("exec 6 * 7 + typeof stillHere\n");
    await eventually(() => expect(shown).toContain("42string"));
    client.stdin.end();

    await call;
    expect(await host.call("ping")).toBe("pong");
    expect(printed()).not.toContain("blocked");
  }

  // It outlasts every limit of a stop.
  async function synchronousCallAtASave() {
    const version = (name) => `import { existsSync } from "node:fs";
export const tools = { version: () => "${name}", slow() { console.log("begun"); while (!existsSync("go")); return "${name}"; } };`;
    const cwd = extension(version("v1"));
    const { shows, say } = await dev(cwd);
    const slow = say("slow");
    await shows("begun");
    write(cwd, { "index.ts": version("v2") });
    await shows("reloaded");
    await sleep(12_000);
    expect(await say("version")).toBe("v2");
    write(cwd, { go: "" });
    expect(await slow).toBe("v1");
  }

  await Promise.all([withinItsLimit(), stoppedProcess(), pausedDebugger(), synchronousCallAtASave()]);
}, 90_000);

describe("a start that never ends", () => {
  const stuck = (code) =>
    `import { onStart } from "golem-agent-sdk";\n${code}\nexport const tools = { ping: () => 1 };`;
  const NEVER = "await new Promise(() => {});";
  const BUSY = "await new Promise(() => setInterval(() => {}, 1000));";
  const HOOK = "onStart(() => new Promise(() => {}));";

  test.for([
    { args: ["list"], code: NEVER },
    { args: ["call", "ping"], code: NEVER },
    { args: ["call", "ping"], code: HOOK },
    { args: ["mcp"], code: NEVER },
    { args: [], code: NEVER },
  ])("golem $args says so, and exits 1: $code", async ({ args, code }) => {
    const env = { GOLEM_URL: (await hostFor()).url };
    const { exitCode, stderr } = await golem(args, { cwd: extension(stuck(code)), env, stdin: "pipe" });
    expect([exitCode, stderr]).toEqual([1, expect.stringMatching(/index\.ts.* will never finish/)]);
  });

  test.for([NEVER, HOOK])("the kit says so: %s", async (code) => {
    await expect(startHost({ extensions: [extension(stuck(code))] })).rejects.toThrow("will never finish");
  });

  test("the kit gives up on one that keeps a timer running", async () => {
    const starting = startHost({ extensions: [extension(stuck(BUSY))], startTimeout: 2000 });
    await expect(starting).rejects.toThrow(/sample .*within 2 s/);
  });

  const SPINNING = 'console.log("spinning"); for (;;);';

  test.for([
    { code: NEVER, until: "will never finish" },
    { code: HOOK, until: "will never finish" },
    { code: BUSY, until: "has not finished after 5 s" },
    { code: SPINNING, until: "spinning" },
  ])("under dev, a newer save replaces it: $code", async ({ code, until }) => {
    const cwd = extension(stuck(""));
    const { shows, say } = await dev(cwd);
    write(cwd, { "index.ts": stuck(code) });
    await shows(until);
    write(cwd, { "index.ts": stuck("").replace("=> 1", "=> 2") });
    await eventually(async () => expect(await say("ping")).toBe("2"));
  });

  test("under dev, a save replaces the very first start too", async () => {
    const cwd = extension(stuck(SPINNING));
    const { shows, say } = await dev(cwd, [], { until: "spinning" });
    write(cwd, { "index.ts": stuck("") });
    await shows("ready: ping");
    expect(await say("ping")).toBe("1");
  });
});
