import { once } from "node:events";
import { realpathSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { golemHere } from "../support/cli-here.js";
import { attach, printedAddress } from "../support/devtools.js";
import { precompiled } from "../support/in-process.js";
import { extension, golem, withPackages, write } from "../support/project.js";
import { background, dev, envFor, eventually, hostFor } from "../support/running.js";

const source = (version, top = "") => `import { onStart, tool } from "golem-agent-sdk";
interface Unused {
  shifts: "the lines";
}
${top}
export const tools = {
  add: tool({ timeout: 1500, async run(a: number, b: number): Promise<string> {
    await new Promise(setImmediate);
    const sum: number = a + b;
    await new Promise(setImmediate);
    await new Promise(setImmediate);
    return \`${version} \${sum}\`;
  } }),
  hang: tool({ timeout: 100, run: () => new Promise(() => {}) }),
  crash: () => process.exit(3),
};`;
const SUM = "index.ts:9";
const project = (...given) => precompiled(realpathSync(extension(...given)));

test("dev --inspect stops in the source, at one port through reloads, a broken save and a crash", async () => {
  const folder = await project(source("one"));
  const running = await dev(folder, ["--inspect=0"]);
  const { port, href } = await printedAddress(running);
  async function pausedCall(client) {
    const reply = running.say("add 2 3");
    const pause = await client.nextPause();
    expect([pause.place, await pause.read("a")]).toEqual([join(folder, SUM), 2]);
    return { reply };
  }
  async function attached(count) {
    expect((await printedAddress(running, count)).port).toBe(port);
    const client = await attach(port);
    await client.breakAt(join(folder, SUM));
    return client;
  }

  const first = await attached(1);
  expect(first.url).toBe(href);
  expect(await running.say("hang")).toContain("timed out");
  const slow = await pausedCall(first);
  // Past the tool's time limit.
  await sleep(1700);
  await first.send("Debugger.resume");
  expect(await slow.reply).toBe("one 5");

  write(folder, { "index.ts": source("broken", 'throw new Error("no");') });
  await running.shows("keeps serving");
  const overtaken = await pausedCall(first);
  // With a start hook, the paused version has to end before the next can start.
  write(folder, { "index.ts": source("two", "onStart(() => {});") });
  await first.closed;
  expect(await overtaken.reply).toBe("one 5");
  await running.shows("reloaded");

  const second = await attached(2);
  await running.say("crash");
  await second.closed;
  await running.shows(/reloaded[\s\S]*reloaded/);
  const { reply } = await pausedCall(await attached(3));
  reply.catch(() => {});
  running.child.kill("SIGINT");
  expect((await running.child).exitCode).toBe(0);
  expect(running.printed()).not.toMatch(/to disconnect|too old/);
  expect(new Set(running.printed().match(/(?<=ws:\/\/127.0.0.1:)\d+/g))).toEqual(new Set([port]));
});

test("dev --inspect-brk waits at every start, and stops at the first statement of the author's", async () => {
  const first = "function unused() {\n  return 1;\n}\nglobalThis.early = typeof unused + require('node:os').EOL;\n";
  const top = 'import "./first.ts"; onStart(() => {\n  globalThis.started = true;\n});';
  const folder = await project(source("one", top), { files: { "first.ts": first } });
  const running = await dev(folder, ["--inspect-brk=0"], { until: "Waiting for a debugger" });
  for (const [count, until] of [
    [1, "ready:"],
    [2, "reloaded:"],
  ]) {
    const client = await attach((await printedAddress(running, count)).port);
    await client.send("Runtime.runIfWaitingForDebugger");
    const entry = await client.nextPause();
    expect([entry.place, await entry.read("globalThis.early")]).toEqual([join(folder, "first.ts:4"), undefined]);
    await client.breakAt(join(folder, "index.ts:6"));
    await client.send("Debugger.resume");
    expect((await client.nextPause()).place).toBe(join(folder, "index.ts:6"));
    await client.send("Debugger.resume");
    await running.shows(until);
    write(folder, { "index.ts": source(`after ${count}`, top) });
  }
  await printedAddress(running, 3);
  expect(await running.say("add 1 2")).toBe("after 1 3");
  running.child.kill("SIGINT");
  expect((await running.child).exitCode).toBe(0);
});

test("call --inspect-brk debugs a build, and ends with the debugger attached, paused or awaited", async () => {
  const globals = "declare const process: any, setImmediate: any;";
  const folder = withPackages(realpathSync(extension(source("built", globals))), ["golem-agent-sdk"]);
  expect(await golemHere(["build"], { cwd: folder })).toMatchObject({ exitCode: 0 });
  async function started({ attaches = true } = {}) {
    const running = background(["call", "--inspect-brk=0", "add", "2", "3"], { cwd: folder });
    const { port } = await printedAddress(running);
    if (!attaches) return running;
    const client = await attach(port);
    await client.send("Runtime.runIfWaitingForDebugger");
    const entry = await client.nextPause();
    expect(entry.place).toBe(join(folder, "index.ts:6"));
    expect(entry.script).toContain("/dist/index.js");
    await client.breakAt(join(folder, SUM));
    await client.send("Debugger.resume");
    expect((await client.nextPause()).place).toBe(join(folder, SUM));
    return { ...running, client };
  }

  const finished = await started();
  await finished.client.send("Debugger.resume");
  expect(await finished.child).toMatchObject({ exitCode: 0, stdout: "built 5" });
  expect(finished.printed()).not.toContain("to disconnect");
  for (const attaches of [true, false]) {
    const { child, printed } = await started({ attaches });
    child.kill("SIGINT");
    // A call that was paused may finish before it hears of the signal.
    expect(attaches ? [0, 130] : [130]).toContain((await child).exitCode);
    expect(printed()).not.toContain("by force");
  }
});

test("call --inspect-brk ends on a signal that comes just as its address is announced", async () => {
  const preload = `const { send } = process;
if (send) process.send = (message, ...rest) => {
  send.call(process, message, ...rest);
  if (String(message).startsWith("ws:")) process.kill(process.pid, process.env.SIGNAL);
};`;
  const cwd = await project(source("one"), { files: { "signal.cjs": preload } });
  for (const [SIGNAL, exitCode] of Object.entries({ SIGINT: 130, SIGTERM: 143, SIGHUP: 129 })) {
    const env = { NODE_OPTIONS: "--require ./signal.cjs", SIGNAL };
    const { child } = background(["call", "--inspect-brk=0", "add", "2", "3"], { cwd, env });
    expect(await child, SIGNAL).toMatchObject({ exitCode, stdout: "" });
  }
});

test("start gives each extension a port, and what an extension starts gets none", async () => {
  const forks = `import { execFileSync } from "node:child_process";
const probe = "require('inspector').url() + ' ' + process.env.GOLEM_INSPECT";
console.log("child:", execFileSync(process.execPath, [...process.execArgv, "-p", probe], { encoding: "utf8" }));
export const tools = { other: () => 1 };`;
  const folders = [await project(source("one"), { name: "one" }), await project(forks, { name: "two" })];
  const running = background(["start", "--inspect=0", ...folders], { env: envFor(await hostFor()) });
  await printedAddress(running, 2);
  const ports = ["one", "two"].map((name) => new RegExp(`\\[${name}\\] Debugger.*:(\\d+)/`).exec(running.printed())[1]);
  expect(ports[0]).not.toBe(ports[1]);
  await eventually(() => expect(running.printed().match(/registered with/g)).toHaveLength(2));
  expect(running.printed()).toContain("child: undefined undefined");
  await (await attach(ports[0])).breakAt(join(folders[0], SUM));
  running.child.kill("SIGTERM");
  expect((await running.child).exitCode).toBe(0);
});

test("a port in use is refused with the fix, and Node's own flag is pointed to ours", async () => {
  const server = createServer().listen(0, "127.0.0.1");
  onTestFinished(() => server.close());
  await once(server, "listening");
  const { port } = server.address();
  const cwd = await project(source("one"));
  expect(await golem(["dev", `--inspect=${port}`], { cwd })).toMatchObject({
    exitCode: 1,
    stderr: expect.stringMatching(`port ${port} is in use.*--inspect=0`),
  });
  expect(await golem(["call", "add", "1", "2"], { cwd, env: { NODE_OPTIONS: "--inspect=0" } })).toMatchObject({
    stdout: "one 3",
    stderr: expect.stringContaining("golem dev --inspect"),
  });
});

test("a stack with no frame of the author's is kept if the fault is ours, and not if we only awaited it", async () => {
  const cwd = await project(`import { readFile } from "node:fs/promises";
import { dataDir, log } from "golem-agent-sdk";
export const tools = {
  async show() {
    void Promise.resolve(Symbol()).then(dataDir as any).catch((error) => log.error("ours", error));
    await new Promise(setImmediate);
  },
  load: () => readFile("missing"),
};`);
  expect((await golem(["call", "load"], { cwd })).stderr).toMatch(
    /^(?![\s\S]*\/dist\/)[\s\S]*ENOENT.*\n +at async open/,
  );
  expect((await golem(["call", "show"], { cwd })).stderr).toMatch(/\n +at .*\/dist\//);
});

test("a logged stack has the author's frames, through nested calls and causes, and none of ours", async () => {
  const folder = await project(`import { log, toolset } from "golem-agent-sdk";
const quoted = "quoted\\n    at run (/app/node_modules/golem-agent-sdk/dist/index.js:1:1)";
const kept = new AggregateError([new Error(quoted)], "many", { cause: new DOMException("gone", "AbortError") });
export const tools = toolset({
  inner() {
    [1].map(() => new URL("no address"));
  },
  async outer() {
    const before = kept.stack;
    log.error("kept", kept);
    await tools.call("inner", {}).catch(() => {});
    return kept.stack === before && before.includes("node:internal");
  },
});`);
  const { stdout, stderr } = await golem(["call", "outer"], { cwd: folder });
  expect(stdout).toBe("true");
  const frames = stderr
    .match(/(?<=^\s+at ).*/gm)
    .map((frame) => frame.replace(folder, "").replace(/:\d+\)?[ ,{]*$/, ""));
  expect(frames.filter((frame) => !/index\.ts|domexception|new URL|Array.map/.test(frame))).toEqual([
    "run (/app/node_modules/golem-agent-sdk/dist/index.js:1",
  ]);
  expect(stderr).toMatch(/AggregateError: many\n.*index\.ts:3:[\s\S]*AbortError\]?: gone/);
  expect(stderr).toMatch(/at new URL .*\n.*index\.ts:6:.*\n.*Array\.map.*\n.*index\.ts:6:.*\n.*outer .*index\.ts:11:/);
});
