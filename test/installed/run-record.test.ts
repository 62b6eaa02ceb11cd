import { join } from "node:path";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { stampOf } from "../../src/installed/changes.js";
import { removeNotice } from "../../src/installed/notices.js";
import { KILLED, RunRecorder, readRun } from "../../src/installed/run-record.js";
import { isLasting } from "../../src/installed/troubles.js";
import { temporaryFolder, write } from "../support/project.js";

let state = "";
beforeEach(() => {
  state = temporaryFolder();
  vi.useFakeTimers();
});
afterEach(() => void vi.useRealTimers());

function start(settingsStamp = "") {
  // The timers of the process before have ended with it.
  vi.clearAllTimers();
  return new RunRecorder(state, { release: "release-1", settingsStamp, fromEnvironment: [] });
}

/** Gives the starts, counted from 1, at which the owner would be told. */
function toldAt(starts, run = (recorder) => recorder.ended("it broke"), settingsStamp = "") {
  return Array.from({ length: starts }, (_, at) => at + 1).filter(() => {
    run(start(settingsStamp));
    return removeNotice(state, "crash-loop");
  });
}

/** The host may have the same number again, as in a container. */
const restartHost = () => write(state, { "run.json": { ...readRun(state), parentIdentity: "another" } });
const lasting = () => readRun(state).troubles.filter(isLasting);

test("a loop is told once, through restarts of the host and new settings, and again only after health", () => {
  expect(toldAt(6)).toEqual([4]);
  start();
  restartHost();
  expect(toldAt(6)).toEqual([]);
  expect(toldAt(6, undefined, "other")).toEqual([]);

  start().registered({});
  vi.advanceTimersByTime(60_000);
  restartHost();
  expect(toldAt(6)).toEqual([4]);
});

test("kills are a loop, and so are starts that take minutes to fail", () => {
  expect(toldAt(5, () => {})).toEqual([4]);
  expect(readRun(state).lastFailure.reason).toBe(KILLED);
  state = temporaryFolder();
  const failSlowly = (recorder) => {
    vi.advanceTimersByTime(120_000);
    recorder.ended("it timed out");
  };
  expect(toldAt(5, failSlowly)).toEqual([4]);
});

test("the kills by which hosts stop are no failures", () => {
  expect(toldAt(5, restartHost)).toEqual([]);
  expect(readRun(state).lastFailure).toBeUndefined();
});

test("news that still waits is dropped when the settings change, and a loop that goes on is then told", () => {
  for (let count = 0; count < 4; count++) start().ended("it broke");
  expect(toldAt(5, undefined, "other")).toEqual([4]);
});

test("a success ends a provider's failures of that kind, and further ones write nothing", () => {
  const recorder = start();
  for (const failure of ["a", "b", undefined, "c", "d"]) recorder.note("provider", "chat", failure);
  expect(lasting()).toEqual([]);
  recorder.note("provider", "embed", undefined);
  recorder.note("provider", "chat", "e");
  expect(lasting()).toMatchObject([{ name: "chat", failures: 3, reason: "e" }]);
  recorder.note("provider", "chat", undefined);
  const stamp = stampOf(join(state, "run.json"));
  recorder.note("provider", "chat", undefined);
  expect([lasting(), stampOf(join(state, "run.json"))]).toEqual([[], stamp]);
});

test("a server that keeps coming back is a problem until it stays for a minute, and a silent one is over", () => {
  const recorder = start();
  const afterComebacks = [1, 2, 3].map(() => {
    for (const failure of ["it stopped", undefined]) recorder.note("server", "files", failure);
    return lasting().length;
  });
  expect(afterComebacks).toEqual([0, 0, 1]);
  vi.advanceTimersByTime(61_000);
  expect(lasting()).toEqual([]);

  recorder.note("server", "files", "it stopped");
  expect(lasting()).toMatchObject([{ failures: 1, recoveries: 0 }]);
  vi.advanceTimersByTime(181_000);
  expect(lasting()).toEqual([]);
});
