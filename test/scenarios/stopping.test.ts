import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { execa } from "execa";
import { startHost } from "golem-agent-sdk/testing";
import { describe, expect, onTestFinished, test } from "vitest";
import { fakeHost } from "../support/fake-host.js";
import { notesOf, place, withHooks } from "../support/hooks.js";
import { precompiled } from "../support/in-process.js";
import { BIN, extension, golem, ROOT, write } from "../support/project.js";
import { startRelay } from "../support/relay.js";
import {
  background,
  envFor,
  eventually,
  gone,
  hostFor,
  isAlive,
  launch,
  post,
  stopsListening,
} from "../support/running.js";

const folder = await precompiled(
  extension(`import { existsSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { ToolContext } from "golem-agent-sdk";
export const tools = {
  pid: () => process.pid,
  block(file: string) {
    console.log("blocking");
    writeFileSync(file + ".awaited", "");
    while (!existsSync(file)) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 50);
  },
  async finish(file: string) {
    console.log("finishing");
    while (!existsSync(file)) await sleep(20);
    return "finished";
  },
  hang: ({ signal }: ToolContext) => new Promise(() => { console.log("hanging"); signal.onabort = () => console.log("aborted"); }),
};`),
);

async function registeredWith(host, limits) {
  const running = background([], { cwd: folder, env: host.env, limits });
  const url = await eventually(() => host.registered[0].callback_url);
  return { ...running, url, call: (name, body = {}) => post(host, `/v1/tools/${name}`, body, { url }) };
}

test("while a tool blocks the event loop, it beats, and registers again on 404", async () => {
  const host = await fakeHost({ answer: (route) => (route === "heartbeat" ? [404, { error: "gone" }] : undefined) });
  const { call, printed } = await registeredWith(host, { heartbeat: 100 });
  const blocked = call("block", { file: "unblock" });
  await eventually(() => expect(printed()).toContain("blocking"));
  const before = host.registered.length;
  await eventually(() => expect(host.registered.length).toBeGreaterThan(before + 1));
  expect([0, 1], "one registration for each beat").toContain(host.beats.length - (host.registered.length - 1));
  expect([host.beats[0], host.registered.at(-1)]).toEqual([{ name: "sample" }, host.registered[0]]);
  write(folder, { unblock: "" });
  expect(await blocked).toMatchObject({ result: "ok" });
});

test("an extension that waits for a silent host still stops on SIGTERM", async () => {
  const relay = await startRelay((await hostFor()).url, { silent: true });
  const { child } = background([], { cwd: folder, env: { GOLEM_URL: relay.url, GOLEM_TOKEN: "token" } });
  await eventually(() => expect(relay.unanswered("POST /v1/extensions/register")).toHaveLength(1));
  child.kill("SIGTERM");
  expect((await child).exitCode).toBe(0);
  await relay.allClosed();
});

test.each(["SIGINT", "SIGTERM"])("%s takes no new calls, lets a running one finish, and exits 0", async (signal) => {
  const host = await fakeHost();
  const { call, child, printed, url } = await registeredWith(host);
  const late = connect(new URL(url).port, "127.0.0.1");
  late.write("POST /v1/tools/pid HTTP/1.1\r\nHost: x\r\n");
  await once(late, "connect");
  const running = call("finish", { file: signal });
  await eventually(() => expect(printed()).toContain("finishing"));
  child.kill(signal);
  await stopsListening(url);
  late.write(`Authorization: Bearer ${host.token}\r\nContent-Length: 0\r\n\r\n`);
  expect(String(await once(late, "data"))).toMatch(/^HTTP\/1.1 503 /);
  late.destroy();
  write(folder, { [signal]: "" });
  expect(await running).toMatchObject({ result: "finished" });
  expect((await child).exitCode).toBe(0);
});

test("a call that outlasts the grace is aborted and answered", async () => {
  const host = await hostFor();
  const { child, printed } = await launch(host, folder, { limits: { shutdownGrace: 100 } });
  const running = [post(host, "/v1/tools/hang", {}), host.callAsModel("hang")];
  await eventually(() => expect(printed()).toContain("hanging\nhanging"));
  child.kill("SIGTERM");
  expect(await Promise.all(running)).toMatchObject([
    { status: 503, error: { message: "the extension is shutting down" } },
    "error: the extension is shutting down",
  ]);
  expect(await child).toMatchObject({ exitCode: 0, stdout: "hanging\nhanging\naborted\naborted" });
});

async function underLauncher(command, args) {
  const host = await fakeHost();
  const launcher = execa(command, args, { cwd: folder, env: host.env, stdio: "ignore", reject: false });
  const url = await eventually(() => host.registered[0].callback_url);
  const call = (name, body = {}) => post(host, `/v1/tools/${name}`, body, { url });
  const pid = Number((await call("pid")).result);
  onTestFinished(() => isAlive(pid) && process.kill(pid, "SIGKILL"));
  expect(pid).not.toBe(launcher.pid);
  return { launcher, pid, call };
}
const throughShell = (...args) => underLauncher("sh", ["-c", '"$@"; true', "sh", process.execPath, ...args]);

test("it ends with its launcher, even in a blocking call; a detached one stays", async () => {
  const [attached, blocked, detached] = await Promise.all([
    throughShell(BIN),
    throughShell(join(ROOT, "test/support/launch-with-limits.js"), '{"shutdownGrace":0,"stopHooks":0}'),
    throughShell(BIN, "--detached"),
  ]);
  const blocking = blocked.call("block", { file: "never" });
  await eventually(() => expect(existsSync(join(folder, "never.awaited"))).toBe(true));
  for (const { launcher } of [detached, attached, blocked]) launcher.kill("SIGKILL");
  await expect(blocking).rejects.toThrow();
  await gone(attached.pid, blocked.pid);
  process.kill(detached.pid, "SIGHUP");
  expect(await detached.call("pid")).toMatchObject({ result: String(detached.pid) });
});

test.runIf(process.platform === "linux")("it ends though its launcher was gone before it could look", async () => {
  const options = { cwd: folder, env: (await fakeHost()).env };
  const script = '"$@" >printed 2>&1 & echo $!';
  const { stdout } = await execa("sh", ["-c", script, "sh", process.execPath, BIN], { ...options, detached: true });
  const pid = Number(stdout);
  onTestFinished(() => void (isAlive(pid) && process.kill(pid, "SIGKILL")));
  await gone(pid);
  expect(readFileSync(join(options.cwd, "printed"), "utf8")).toBe("");
});

test.runIf(process.platform === "linux")("it ends with npm, whose shell stays behind", async () => {
  const { launcher, pid } = await underLauncher("npm", [
    "exec",
    "--offline",
    "-c",
    `node ${JSON.stringify(BIN)}; true`,
  ]);
  launcher.kill("SIGKILL");
  await gone(pid);
});

describe("hooks", () => {
  test("a start hook that throws stops the start with its message, and only what had started is stopped", async () => {
    const cwd = extension(
      withHooks(`
onStart(() => note("open a"));
onStop(() => note("close a"));
onStart(function openB() { throw new Error("b is locked"); });
onStop(() => note("close b"));
onStart(() => note("open c"));
export const tools = () => 1;`),
    );
    await precompiled(cwd);
    const host = await fakeHost();
    const { exitCode, stderr } = await golem([], { cwd, env: host.env });
    expect([exitCode, stderr]).toEqual([1, `golem: the start hook openB at ${place(cwd, 9)} failed: b is locked`]);
    expect([notesOf(cwd), host.registered]).toEqual([["open a", "close a"], []]);
    await expect(startHost({ extensions: [cwd] })).rejects.toThrow("b is locked");
  });

  test("a slow start hook is named, and a stop aborts it and exits 0, whatever the stop hooks do", async () => {
    const cwd = extension(
      withHooks(`
onStop(() => note("close a"));
onStop(function flush() { return sleep(600_000); });
onStop(function unlock() { throw new Error("no lock"); });
onStart(function download({ signal }) { return sleep(600_000, 0, { signal }); });
export const tools = () => 1;`),
    );
    const host = await fakeHost();
    const { child, printed } = background([], {
      cwd: await precompiled(cwd),
      env: host.env,
      limits: { slowStart: 100, stopHooks: 500 },
    });
    await eventually(() =>
      expect(printed()).toContain(`the start hook download at ${place(cwd, 10)} has not finished after 0.1 s`),
    );
    child.kill("SIGTERM");
    expect([(await child).exitCode, notesOf(cwd), host.registered]).toEqual([0, ["close a"], []]);
    expect(printed()).toContain(`error: the stop hook unlock at ${place(cwd, 9)} failed: Error: no lock`);
    expect(printed()).toContain(
      `the stop hook flush at ${place(cwd, 8)} had not finished when the 0.5 s for stop hooks ran out.`,
    );
  });
});

describe("a channel", () => {
  const cwd = extension(
    `import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
const runs = {
  throws() { throw new Error("lost " + process.env.BOT_KEY); },
  async rejects() { await sleep(10); throw "lost " + process.env.BOT_KEY; },
  async aborts() { AbortSignal.abort().throwIfAborted(); },
  async returns() {},
  async cleans(_, stop) { await once(stop, "abort"); await sleep(50); console.log("clean"); },
  async waits(client, stop) { await client.send("c", "chat", "hi", { signal: stop }); },
  async ignores() { await sleep(1e9); },
  async stumbles(_, stop) { await once(stop, "abort"); throw new Error("no goodbye"); },
};
export class Sample { run(client, stop) { console.log("ready"); return runs[process.env.RUN](client, stop); } }
export const tools = { ping: () => "pong" };`,
    { golem: { channel: { id: "chat", entrypoint: "./index.ts:Sample" }, env: { BOT_KEY: { secret: true } } } },
  );

  test("that fails exits 1 with the reason", async () => {
    const host = await hostFor();
    await precompiled(cwd);
    for (const [RUN, reason] of [
      ["throws", /Error: lost \[secret]\n.*index\.ts:4/],
      ["rejects", /'lost \[secret]'/],
      ["aborts", /.*AbortError/],
    ]) {
      const { exitCode, stderr } = await golem([], { cwd, env: { ...envFor(host), RUN, BOT_KEY: "very-secret" } });
      expect(stderr).toMatch(new RegExp(`channel chat failed: ${reason.source}`));
      expect(stderr).not.toContain("very-secret");
      expect(exitCode, RUN).toBe(1);
    }
  });

  test("leaves the extension serving, and a signal exits 0 whatever run does, with only a failure reported", async () => {
    const silence = expect.not.stringContaining("failed");
    for (const { RUN, signal = "SIGTERM", stdout = "ready", stderr = silence, limits } of [
      { RUN: "returns" },
      { RUN: "cleans", signal: "SIGINT", stdout: "ready\nclean" },
      { RUN: "cleans", stdout: "ready\nclean" },
      { RUN: "waits" },
      { RUN: "ignores", limits: { shutdownGrace: 100 } },
      { RUN: "stumbles", stderr: expect.stringContaining("no goodbye") },
    ]) {
      const host = await hostFor();
      host.script(() => new Promise(() => {}));
      const { child, printed } = await launch(host, cwd, { env: { RUN }, limits });
      await eventually(() => expect(printed()).toContain("ready"));
      expect(await host.call("ping"), RUN).toBe("pong");
      child.kill(signal);
      expect(await child, RUN).toMatchObject({ exitCode: 0, stdout, stderr });
    }
  });
});

describe("with its output gone", () => {
  const noisy = extension(`
console.error("loading");

export const tools = {
  log: () => void (console.log("out"), console.error("err")),
  print: () => void (process.stdout.write("out\\n"), process.stderr.write("err\\n")),
  warn: () => void process.emitWarning("careful"),
  fail() {
    throw new Error("no ink");
  },
  crash: () => new Promise(() => setImmediate(() => JSON.parse("{"))),
};`);

  /** The host gives both outputs its own standard error, so they go away together. */
  function launchWith(redirection, host, cwd = noisy) {
    const child = spawn("/bin/sh", ["-c", `exec "$0" "$1" ${redirection}`, process.execPath, BIN], {
      cwd,
      env: { ...process.env, ...envFor(host) },
      stdio: ["ignore", "pipe", "pipe"],
    });
    onTestFinished(() => void child.kill("SIGKILL"));
    return {
      child,
      exitCode: once(child, "exit").then(([code]) => code),
      registered: () => eventually(() => expect(host.registrations()).toHaveLength(1)),
      closePipes: () => [child.stdout, child.stderr].map((pipe) => pipe.destroy()),
    };
  }

  test("an extension serves on, and stops cleanly", async () => {
    await precompiled(noisy);
    for (const [output, redirection, closing] of [
      ["a pipe that closes before the start", "", "early"],
      ["a pipe that closes while it serves", "", "late"],
      ["closed from the start", ">&- 2>&-"],
      ...(existsSync("/dev/full") ? [["a full device", ">/dev/full 2>&1"]] : []),
    ]) {
      const host = await hostFor();
      const { child, exitCode, registered, closePipes } = launchWith(redirection, host);
      if (closing === "early") closePipes();
      await registered();
      if (closing === "late") closePipes();

      // A stream reports its first failed write differently from later ones.
      for (let round = 0; round < 3; round++) {
        for (const name of ["print", "log", "warn"])
          expect(await host.callAsModel(name), `${name} to ${output}`).toBe("ok");
        expect(await host.callAsModel("fail"), output).toBe("error: no ink");
      }
      child.kill("SIGTERM");
      expect(await exitCode, output).toBe(0);
    }
  });

  test("an uncaught error still ends the extension", async () => {
    const host = await hostFor();
    const { exitCode, registered, closePipes } = launchWith("", host);
    await registered();
    closePipes();
    expect(await host.callAsModel("crash")).toMatch(/^error: /);
    expect(await exitCode).toBe(1);
  });

  test("a start that fails still exits 1", async () => {
    const host = await hostFor();
    const { exitCode, closePipes } = launchWith("", host, await precompiled(extension("export const tolls = [];")));
    closePipes();
    expect(await exitCode).toBe(1);
    expect(host.registrations()).toEqual([]);
  });
});
