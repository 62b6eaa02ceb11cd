import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { golemHere } from "../support/cli-here.js";
import { freePort } from "../support/free-port.js";
import { notesOf, withHooks } from "../support/hooks.js";
import { precompiled } from "../support/in-process.js";
import { extension, golem, write } from "../support/project.js";
import { background, dev, envFor, eventually, gone, hostFor } from "../support/running.js";

const version = (name, extra = "") => `import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
export const tools = {
  version: () => "${name}",
  pid: () => process.pid,
  async slow() { console.log("slow has begun"); while (!existsSync("go")) await sleep(20); return "${name}"; },
  ${extra}
};`;

test("piped input is one turn a line, each call is shown, and the end of it ends the run", async () => {
  const cwd = extension(version("v1", 'greet: (name: string) => process.env.WORD + " " + name + "\\x1b[2J"'), {
    files: { ".env": "WORD=hello" },
  });
  const { exitCode, stdout, stderr } = await golem(["dev"], {
    cwd: await precompiled(cwd),
    input: 'version\r\n\r\ngreet name="a b"\r\nhi',
  });
  expect(exitCode).toBe(0);
  expect(stdout).toMatch(/^v1\nhello a b\\u001b\[2J\nThis built-in provider is not a language model/);
  expect(stderr).toMatch(/greet \{"name":"a b"\}\n {2}→ hello a b\\u001b\[2J \(\d+ ms\)/);
});

test("--model answers with another extension's provider", async () => {
  const source = `export class Parrot { chat(model: string, _: unknown, tools: unknown[]) { return { content: \`\${model} sees \${tools.length}\` }; } }`;
  const golemSection = { tools: undefined, provider: { id: "parrot", entrypoint: "./index.ts:Parrot" } };
  const folders = [extension(version("v1")), extension(source, { name: "parrot", golem: golemSection })];
  await Promise.all(folders.map(precompiled));
  expect(await golem(["dev", ...folders, "--model", "parrot:polly:2b"], { input: "hi" })).toMatchObject({
    exitCode: 0,
    stdout: "polly:2b sees 3",
  });
  const misspelt = await golem(["dev", ...folders, "--model", "parot:polly"], { input: "hi" });
  expect(misspelt).toMatchObject({ exitCode: 1, stderr: expect.stringMatching(/provider "parot".*"parrot"/) });
  expect((await golemHere(["dev", ...folders, "--model", "birds/polly"])).stderr).toContain(
    "such as parrot:birds/polly.",
  );
});

test("with piped input, an extension that cannot start is a failure", async () => {
  const { exitCode, stderr } = await golem(["dev"], { cwd: extension("export const tools = [;"), input: "hi" });
  expect([exitCode, stderr]).toEqual([1, expect.stringContaining("index.ts:1")]);
});

test("a save takes over once it works, and running calls finish on the old version", async () => {
  const cwd = extension(version("v1", "old: () => 1, same: (a: string) => a"));
  const port = await freePort();
  const { url, shows, say } = await dev(await precompiled(cwd), ["--port", String(port)]);
  expect(url).toBe(`http://127.0.0.1:${port}`);
  const oldPid = Number(await say("pid"));
  const slow = say("slow");
  await shows("slow has begun");

  write(cwd, { "index.ts": version("v2", "fresh: () => 1, same: (a: number) => a") });
  await shows("reloaded: added fresh; removed old; changed same");
  expect(await say("version")).toBe("v2");
  write(cwd, { go: "" });
  expect(await slow).toBe("v1");
  await gone(oldPid);

  write(cwd, { "index.ts": "export const tools = [;" });
  await shows(/index\.ts:1[\s\S]*The last good version keeps serving/);
  expect(await say("version")).toBe("v2");
  write(cwd, { "index.ts": version("v3") });
  await eventually(async () => expect(await say("version")).toBe("v3"));
});

test("a channel's old loop stops before its new one starts", async () => {
  const channel = (name) => `import { appendFileSync } from "node:fs";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
export class Loop {
  async run(_: unknown, stop: AbortSignal) {
    appendFileSync("loops.txt", "start ${name};");
    await once(stop, "abort");
    await sleep(300);
    appendFileSync("loops.txt", "stop ${name};");
  }
}`;
  const section = { tools: undefined, channel: { id: "loop", entrypoint: "./index.ts:Loop" } };
  const cwd = extension(channel("a"), { golem: section });
  const loops = (text) => eventually(() => expect(readFileSync(join(cwd, "loops.txt"), "utf8")).toBe(text));
  await dev(await precompiled(cwd));
  await loops("start a;");
  write(cwd, { "index.ts": channel("b") });
  await loops("start a;stop a;start b;");
});

test("a channel that reads the terminal gets it", async () => {
  const source = `import { createInterface } from "node:readline";
export class Lines { async run() { for await (const line of createInterface({ input: process.stdin })) console.log(\`got \${line}\`); } }`;
  const cwd = extension(source, { golem: { tools: undefined, channel: { id: "l", entrypoint: "./index.ts:Lines" } } });
  expect(await golem(["dev"], { cwd: await precompiled(cwd), input: "a\nb\n" })).toMatchObject({
    exitCode: 0,
    stdout: "got a\ngot b",
  });
});

test("versions with start hooks hand a port over, and the last good one serves while the new one fails", async () => {
  const port = await freePort();
  const holder = (name, more = "") =>
    withHooks(`import { once } from "node:events";
import { createServer } from "node:http";
const server = createServer((_, response) => response.end("${name}"));
const listen = () => once(server.listen(${port}, "127.0.0.1"), "listening");
onStart(async () => { await listen(); note("start ${name}"); });
onStop(async () => { await sleep(300); await once(server.close(), "close"); note("stop ${name}"); });
${more}
export const tools = {
  version: () => "${name}",
  async slow() { console.log("slow has begun"); await until("go"); note("call ends"); return "${name}"; },
};`);
  const cwd = await precompiled(extension(holder("v1")));
  const { shows, say } = await dev(cwd);
  const save = (name, more) => write(cwd, { "notes.txt": "", "index.ts": holder(name, more) });

  // The old version's calls and stop hooks end before the new one's start hooks begin.
  const slow = say("slow");
  await shows("slow has begun");
  write(cwd, { "index.ts": holder("v2") });
  await shows("waits for the old one");
  const meanwhile = say("version");
  write(cwd, { go: "" });
  expect([await slow, await meanwhile]).toEqual(["v1", "v2"]);
  expect(notesOf(cwd)).toEqual(["start v1", "call ends", "stop v1", "start v2"]);
  await shows("reloaded");
  expect(await (await fetch(`http://127.0.0.1:${port}`)).text()).toBe("v2");

  // A version that does not load leaves the old one running.
  save("v3", 'throw new Error("oops");');
  await shows(/oops[\s\S]*The last good version keeps serving/);
  expect([await say("version"), notesOf(cwd)]).toEqual(["v2", [""]]);
  save("v4", "await listen();");
  await shows(/EADDRINUSE.*Listen in onStart\(\).*keeps serving/s);

  // When the new start fails, the last good version is started again.
  save("v5", 'onStart(() => { throw new Error("bad migration"); });');
  await shows(/bad migration[\s\S]*Starting the last good version again/);
  expect(await say("version")).toBe("v2");
  expect(notesOf(cwd)).toEqual(["stop v2", "start v5", "stop v5", "start v2"]);

  // A newer save replaces a start hook that is still waiting.
  save("v6", "onStart(() => sleep(600_000));");
  await eventually(() => expect(notesOf(cwd)).toContain("start v6"));
  write(cwd, { "index.ts": holder("v7") });
  expect(await say("version")).toBe("v7");
  expect(notesOf(cwd)).toEqual(["stop v2", "start v6", "stop v6", "start v7"]);
});

test("after a signal to dev or start, no extension is left", async () => {
  const cwd = await precompiled(extension(version("v1")));
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP", "SIGKILL"]) {
    // On Linux, reload.test.ts checks the other two signals for every process of dev.
    if (process.platform !== "linux" || ["SIGTERM", "SIGHUP"].includes(signal)) {
      const { child, say } = await dev(cwd);
      const pid = Number(await say("pid"));
      process.kill(child.pid, signal);
      await gone(pid, child.pid);
    }

    const host = await hostFor();
    const { child } = background(["start", cwd], { env: envFor(host) });
    const pid = await eventually(() => host.call("pid"));
    process.kill(child.pid, signal);
    await gone(pid, child.pid);
  }
});

test("start prefixes logs, restarts with the host's back-off, and reports a crash loop", async () => {
  const host = await hostFor();
  const broken = extension('throw new Error("no database");', { name: "broken" });
  const { printed } = background(["start", await precompiled(extension(version("v1"))), broken], { env: envFor(host) });
  const first = await eventually(() => host.call("pid"));
  process.kill(first, "SIGKILL");
  await eventually(async () => expect(await host.call("pid")).not.toBe(first));
  expect(printed()).toContain("[sample] exited with SIGKILL. Starting it again in 1 s.");
  await eventually(() => expect(printed()).toMatch(/\[broken\] is in a crash loop \(3 exits.*again in 4 s/));
  expect(printed()).toMatch(/\[broken\] golem: .*no database/);
});
