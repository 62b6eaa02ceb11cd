import { expect, onTestFinished, test, vi } from "vitest";
import { startHostHere } from "../support/in-process.js";
import { LIMIT, newProbe, planner, randomConversation } from "../support/random-conversation.js";
import { seededIntegers } from "../support/seeded.js";
import { callsIn, fileOf } from "../support/shop.js";

/** Set CONVERSATIONS to try more. */
const COUNT = Number(process.env.CONVERSATIONS ?? 24);
const options = { limits: { shutdownGrace: 1 } };

/** Gives the way to end the tools' time limits, so that none ends before its question has come on a slow machine. */
function takeOverLimits() {
  const limits = [];
  const real = setTimeout;
  const spy = vi.spyOn(globalThis, "setTimeout").mockImplementation((run, milliseconds, ...rest) => {
    if (milliseconds !== LIMIT) return real(run, milliseconds, ...rest);
    limits.push(run);
    return real(() => {}, 0);
  });
  onTestFinished(() => spy.mockRestore());
  return () => void setImmediate(() => limits.splice(0).at(-1)?.());
}

/** Gives the effects of a replay, and its report if it failed. */
async function replay(folder, recording, expire) {
  const { log } = newProbe();
  const hear = (text) => text.includes(" late") && expire();
  function personFor(host, usual) {
    host.events.on("ask-began", ({ messages }) => hear(messages[0].content));
    const deliver = (message, ...rest) => {
      hear(message.text);
      return usual.deliver(message, ...rest);
    };
    return { ...usual, deliver };
  }
  await using host = await startHostHere({ extensions: [folder], personFor, ...options });
  const report = await host.replay(fileOf(recording)).catch(({ message }) => message);
  return { report, effects: [...log] };
}

test("any conversation replays on unchanged code, with the same effects", { timeout: COUNT * 10_000 }, async () => {
  const [folder, expire, happened, calls] = [planner(), takeOverLimits(), new Map(), []];
  for (const seed of seededIntegers(COUNT, 0, 2 ** 30)) {
    const { recording, effects, posted } = await randomConversation(seed, folder, { happened, expire, options });
    const replayed = await replay(folder, recording, expire);
    // A task that still waited is stopped at the end, and notes that.
    const found = { ...replayed, effects: replayed.effects.slice(0, effects.length) };
    const turns = recording.turns.filter(({ user }) => user === "Go.").length;
    expect.soft({ ...found, turns }, `seed ${seed}`).toEqual({ report: undefined, effects, turns: posted });
    calls.push(...callsIn(recording));
  }
  expect(calls.filter(({ mock }) => !mock).length).toBeGreaterThan(calls.length * 0.7);
  expect([...happened.keys()].sort()).toEqual([
    "answer after later calls",
    "approval: always",
    "approval: no",
    "approval: undefined",
    "approval: yes",
    "approvals out of order",
    "ask: answer",
    "ask: none",
    "call that outlasts the host's patience",
    "calls of two turns",
    "cancelled task",
    "confirm: answer",
    "confirm: none",
    "model: answer",
    "model: none",
    "stop in the queue",
    "stop of a call",
    "stop of the model",
    "task that still waits",
    "timeout of approve",
    "timeout of ask",
    "timeout of model",
  ]);
});
