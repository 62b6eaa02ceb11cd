import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { BIN, extension } from "../support/project.js";
import { envFor, eventually, hostFor } from "../support/running.js";

const NOISY = `
console.error("loading");

export const tools = {
  log: () => void (console.log("out"), console.error("err")),
  print: () => void (process.stdout.write("out\\n"), process.stderr.write("err\\n")),
  warn: () => void process.emitWarning("careful"),
  fail() {
    throw new Error("no ink");
  },
  crash: () => new Promise(() => setImmediate(() => JSON.parse("{"))),
};`;

/** The host gives both outputs its own standard error, so they go away together. */
function launchWith(redirection, host, source = NOISY) {
  const child = spawn("/bin/sh", ["-c", `exec "$0" "$1" ${redirection}`, process.execPath, BIN], {
    cwd: extension(source),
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

test.for([
  ["a pipe that closes before the start", "", "early"],
  ["a pipe that closes while it serves", "", "late"],
  ["closed from the start", ">&- 2>&-"],
  ...(existsSync("/dev/full") ? [["a full device", ">/dev/full 2>&1"]] : []),
])("an extension serves on, and stops cleanly, when its output is %s", async ([, redirection, closing]) => {
  const host = await hostFor();
  const { child, exitCode, registered, closePipes } = launchWith(redirection, host);
  if (closing === "early") closePipes();
  await registered();
  if (closing === "late") closePipes();

  // A stream reports its first failed write differently from later ones.
  for (let round = 0; round < 3; round++) {
    for (const name of ["print", "log", "warn"]) expect(await host.callAsModel(name), name).toBe("ok");
    expect(await host.callAsModel("fail")).toBe("error: no ink");
  }
  child.kill("SIGTERM");
  expect(await exitCode).toBe(0);
});

test("an uncaught error still ends the extension, with nowhere to report it", async () => {
  const host = await hostFor();
  const { exitCode, registered, closePipes } = launchWith("", host);
  await registered();
  closePipes();
  expect(await host.callAsModel("crash")).toMatch(/^error: /);
  expect(await exitCode).toBe(1);
});

test("a start that fails still exits 1, with nowhere to report it", async () => {
  const host = await hostFor();
  const { exitCode, closePipes } = launchWith("", host, "export const tolls = [];");
  closePipes();
  expect(await exitCode).toBe(1);
  expect(host.registrations()).toEqual([]);
});
