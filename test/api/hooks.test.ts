import { expect, test } from "vitest";
import { notesOf, withHooks } from "../support/hooks.js";
import { backgroundHere, hostHere } from "../support/in-process.js";
import { extension, write } from "../support/project.js";
import { eventually, hostFor, stopsListening } from "../support/running.js";

test("start hooks run in order before the registration, and stop hooks in reverse after the last call", async () => {
  const folder = extension(
    withHooks(`
onStart(async () => { note("open a"); await until("go"); note("a is open"); });
onStop(() => note("close a"));
onStart(({ signal }) => { note("open b"); signal.onabort = () => note("aborted"); });
onStop(async () => { await sleep(50); note("close b"); });
export async function tools() { note("call"); await until("finish"); note("call ends"); return "done"; }`),
  );
  const host = await hostFor();
  const { started, stop } = backgroundHere(host, folder);
  await eventually(() => expect(notesOf(folder)).toEqual(["open a"]));
  expect(host.registrations()).toEqual([]);
  write(folder, { go: "" });
  await started;
  const call = host.call("tools");
  await eventually(() => expect(notesOf(folder)).toContain("call"));

  const stopped = stop();
  await stopsListening(host.registrations()[0].callback_url);
  write(folder, { finish: "" });

  expect(await call).toBe("done");
  await stopped;
  expect(notesOf(folder).join(", ")).toBe("open a, a is open, open b, call, call ends, aborted, close b, close a");
});

test("a tool may add a stop hook, but it is too late for a start hook", async () => {
  const folder = extension(
    withHooks(`export const tools = { open() { onStop(() => note("closed")); }, late() { onStart(() => {}); } };`),
  );
  const host = await hostHere(folder);
  await host.call("open");
  expect(await host.callAsModel("late")).toContain("onStart() was called after the extension had started");
  await host.close();
  expect(notesOf(folder)).toEqual(["closed"]);
});

test("a stop hook that throws or never ends is named, and the others still run", async () => {
  const folder = extension(
    withHooks(`
onStop(() => note("closed"));
onStop(function flush() { return new Promise(() => {}); });
onStop(function unlock() { throw new Error("no lock"); });
export const tools = () => 1;`),
  );
  const host = await hostHere(folder, { limits: { stopHooks: 200 } });
  await host.close();
  expect(notesOf(folder)).toEqual(["closed"]);
  expect(host.output()).toMatch(/error: the stop hook unlock .*failed: Error: no lock/);
  expect(host.output()).toMatch(/the stop hook flush .*had not finished when the 0\.2 s for stop hooks ran out\./);
});
