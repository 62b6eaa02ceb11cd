import { readdirSync, rmSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { listAsHost, serve, spawnAsHost } from "../support/packaging/host-launch.js";
import { fails, mirrorForFile, succeeds, usersWith } from "../support/packaging/user.js";
import { write } from "../support/project.js";
import { background, eventually, hostFor } from "../support/running.js";

const mirror = await mirrorForFile();
const newUser = await usersWith(mirror, {
  source: `// @ts-nocheck
import { log } from "golem-agent-sdk";
if (process.env.BREAK) throw new Error("broken at load");
/** Does nothing with its argument. */
export const quiet = (text: string) => text;
/** Logs. */
export function say(text: string) { log.info(text); console.log("key:", process.env.API_KEY, process.env.UNDECLARED); }
/** Fails. */
export function refuse(text: string): string { throw new Error("no"); }
/** Prints numbered lines of a kilobyte. */
export function flood(from: number, to: number) { for (let n = from; n < to; n++) console.log("line", n, "x".repeat(1000)); }
export const tools = [quiet, say, refuse, flood];`,
  golem: { env: { API_KEY: { secret: true } } },
});

const logOf = async (user) => (await succeeds(user.golem(["logs", "greeter"]))).stdout;
const numbersIn = (text) => [...text.matchAll(/Z line (\d+) x{1000}$/gm)].map(([, number]) => Number(number));
const range = (from, to) => Array.from({ length: to - from }, (_, index) => from + index);

test("it has what was logged, and each call's tool, outcome and time, with no argument or secret, after SIGKILL", async () => {
  const user = newUser();
  expect((await succeeds(user.golem(["logs", "greeter"]))).stderr).toContain("has logged nothing");
  await succeeds(user.golem(["config", "greeter", "API_KEY=correct-horse", "UNDECLARED=battery-staple"]));
  const { host, pid, kill } = await serve(user.extensions);
  await host.callAsModel("quiet", { text: "private words" });
  await host.callAsModel("refuse", { text: "private words" });
  await host.callAsModel("quiet", { text: ["private words", "and more"] });
  await host.callAsModel("say", { text: "hello\u001b[2J" });
  await kill();
  const log = await logOf(user);
  expect(log.split("\n").filter((line) => !/^\d{4}-\d\d-\d\dT[\d:.]+Z /.test(line))).toEqual([]);
  expect(log).toContain(`start: greeter, process ${pid}`);
  expect([...log.matchAll(/call: (.*) in \d+ ms$/gm)].map(([, call]) => call)).toEqual([
    "[quiet #1] ok",
    "[refuse #2] failed",
    "[quiet #3] failed (invalid_input)",
    "[say #4] ok",
  ]);
  expect(log).toMatch(/info: \[say #4\] hello.*\n.*key: /);
  for (const text of ["private words", "correct-horse", "battery-staple", "\u001b", host.token])
    expect(log).not.toContain(text);
  expect(statSync(join(user.stateOf("greeter"), "logs/extension.log")).mode & 0o777).toBe(0o600);
});

test.each([
  ["its code throws", (user) => write(user.stateOf("greeter"), { "settings.env": "BREAK=1" }), "broken at load"],
  ["its settings are broken", (user) => write(user.stateOf("greeter"), { "settings.env": "A='" }), "settings.env:1"],
  [
    "its copy of this package has gone",
    (user) => {
      const folder = join(user.extensions, "greeter");
      const release = readdirSync(folder).find((name) => name.startsWith("release-"));
      rmSync(join(folder, release, "node_modules/golem-agent-sdk/dist"), { recursive: true });
    },
    "Cannot find module",
  ],
])("a start that fails because %s is there", async (_, spoil, reason) => {
  const user = newUser();
  spoil(user);
  expect(await spawnAsHost(listAsHost(user.extensions)[0], await hostFor()).closed).toEqual([1, null]);
  expect((await logOf(user)).split("\n").at(-1)).toMatch(new RegExp(`exit: status 1: .*${reason}`));
});

test("a process that was killed is noted by the next one that the same host starts", async () => {
  const user = newUser();
  const { host, pid, kill } = await serve(user.extensions);
  await kill();
  await serve(user.extensions, { host });
  expect(await logOf(user)).toContain(`exit: process ${pid}: it was killed`);
});

test("it stays within two files of 1 MiB, and --follow misses no line across rotations and a restart", async () => {
  const user = newUser();
  const { child, printed } = background(["logs", "greeter", "--follow"], { env: user.env });
  const host = await hostFor();
  for (const from of [0, 900, 1800, 2700]) {
    const running = await serve(user.extensions, { host });
    await host.call("flood", { from, to: from + 900 });
    await eventually(() => expect(printed().includes(`line ${from + 899} `)).toBe(true));
    await running.kill();
  }
  child.kill("SIGINT");
  expect((await child).exitCode).toBe(0);
  expect(numbersIn(printed())).toEqual(range(0, 3600));

  const logs = join(user.stateOf("greeter"), "logs");
  expect(readdirSync(logs)).toEqual(["extension.log", "extension.log.1"]);
  for (const file of readdirSync(logs)) expect(statSync(join(logs, file)).size).toBeLessThanOrEqual(2 ** 20);
  const kept = numbersIn(await logOf(user));
  expect(kept.length).toBeGreaterThan(1000);
  expect(kept).toEqual(range(3600 - kept.length, 3600));
});

test.runIf(process.platform === "linux")("a full disk fails no call, and the log then tells of the gap", async () => {
  const user = newUser();
  const file = join(write(user.stateOf("greeter"), { "logs/.keep": "" }), "logs/extension.log");
  symlinkSync("/dev/full", file);
  const { host } = await serve(user.extensions);
  expect(await host.callAsModel("say", { text: "lost" })).toBe("ok");
  rmSync(file);
  await host.call("say", { text: "kept" });
  expect(await logOf(user)).toMatch(/^\S+ warning: lines are missing here.*\n.* kept\n/m);
});

test("a log of a later format, a name that is not installed and a Python extension each get a reason", async () => {
  const user = newUser();
  write(user.stateOf("greeter"), { "logs/extension.log": "# golem log, format 2\n" });
  write(user.extensions, { "snake/pyproject.toml": "" });
  expect(await fails(user.golem(["logs", "greeter"]))).toContain("has format 2, which a newer release wrote");
  expect(await fails(user.golem(["logs", "greter"]))).toContain('Did you mean "greeter"?');
  expect(await fails(user.golem(["logs", "snake"]))).toContain("Its output is in that of `golem serve`");
});
