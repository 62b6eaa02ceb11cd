import { expect, onTestFinished, test, vi } from "vitest";
import { runTool } from "../../../src/toolchain/embedded-host/agent.js";
import { hostHere, unchanging } from "../../support/in-process.js";
import { extension, withPackages } from "../../support/project.js";
import { calling, recordedDev } from "../../support/recorded-dev.js";
import { eventually } from "../../support/running.js";
import { callsIn, DIARY, fileOf } from "../../support/shop.js";

const limits = { shutdownGrace: 1 };
const MAY_DIFFER = "A later result that depends on what they did will differ in a replay.";
const note = (text) => ["note", { text }];

async function diary(options = {}) {
  const folder = unchanging(withPackages(extension(DIARY), ["golem-agent-sdk"]));
  const questions = [];
  const onQuestion = (_message, question) => questions.push(question);
  const { host, recorder, kit } = await recordedDev([folder], onQuestion, { limits, ...options });
  onTestFinished(() => kit.close());
  /** Posts a turn of one round. */
  function say(calls, { conversation = "a", text = "Go." } = {}) {
    const [replies, stop] = [[calling(...calls), { content: "Done." }], new AbortController()];
    const turn = host.chat.say(
      { conversation, channel: "dev", text },
      { script: () => replies.shift(), signal: stop.signal },
    );
    return { ended: turn.ended, stop: () => stop.abort(new Error("it was stopped")) };
  }
  const asked = (count) => eventually(() => expect(questions).toHaveLength(count));
  /** Replays the conversation `a`, and gives the tools of the calls that it ran. */
  async function replayed() {
    const recording = recorder.recordingOf("a");
    await (await hostHere(folder, { limits })).replay(fileOf(recording));
    return callsIn(recording).flatMap(({ tool, mock }) => (mock ? [] : tool));
  }
  return { host, recorder, kit, questions, say, asked, replayed, omissions: () => recorder.omissionsOf("a") };
}

test("turns that have not ended are left out, and a stopped call is replayed up to its question", async () => {
  const { say, asked, omissions, replayed } = await diary();
  expect(omissions()).toEqual([]);
  const [first, second] = [say([["greet"], note("never")]), say([note("x")])];
  await asked(1);
  expect(omissions()).toEqual(["2 turns that are still running or queued are left out."]);
  first.stop();
  await second.ended;
  expect(omissions()).toEqual([
    "Calls to note were cut short or kept from starting by a stop, so a replay does not run them.",
    "Calls to greet were stopped while they waited for an answer. A replay stops them there too, and compares no result.",
  ]);
  expect(await replayed()).toEqual(["greet", "note"]);
});

test("tasks that have not ended are named, and one that waits for approval is replayed without getting it", async () => {
  const { say, asked, omissions, replayed } = await diary();
  await say([["tidy", { names: ["a"] }]]).ended;
  await asked(1);
  await say([note("x"), ["linger"]]).ended;
  expect(omissions().slice(0, 2)).toEqual([
    "Calls to linger are tasks that have not ended, so a replay does not run them.",
    "Calls to tidy still wait for an approval or an answer. A replay stops them there, and compares no result.",
  ]);
  expect(await replayed()).toEqual(["tidy", "note"]);
});

test("calls from before a reload are history, and their tools are not compared", async () => {
  const { host, recorder, say, omissions, replayed } = await diary();
  await say([note("x")]).ended;
  expect(omissions()).toEqual([]);
  host.events.emit("reloaded", "sample");
  expect(omissions()).toEqual([
    "Calls to note were made before the code last changed, so a replay neither runs nor compares them.",
    "A replay would run no call, so it would test no tool.",
  ]);
  expect(recorder.recordingOf().tools).toEqual({ note: { extension: "sample" } });
  expect(await replayed()).toEqual([]);
});

test("work that a replay will not repeat is warned of once a later call could depend on it", async () => {
  const { host, say, omissions } = await diary();
  const hanging = say([["hang"]]);
  await eventually(async () => expect(await runTool(host.agentContext(), "note", '{"text":"x"}')).toContain("hang"));
  hanging.stop();
  await hanging.ended;
  expect(omissions().join()).not.toContain(MAY_DIFFER);
  await say([["muse"]]).ended;
  expect(omissions().slice(1)).toEqual([
    `Calls to hang had begun their work, and are not run again. ${MAY_DIFFER}`,
    `Calls to note were made outside the recorded turns. ${MAY_DIFFER}`,
  ]);
});

test("calls that name an attached file or hold a secret do not run", async () => {
  const { host, say, omissions, replayed } = await diary();
  host.secrets.add("a-secret-value");
  const text = "Look.\n[Attached file: /files/cat.png]";
  await say([note("x"), note("/files/cat.png"), note("a-secret-value")], { text }).ended;
  expect(omissions()).toEqual([expect.stringContaining("was attached"), expect.stringContaining("given a secret")]);
  expect(await replayed()).toEqual(["note"]);
});

test("a call that the host gave up on does not run in a replay", async () => {
  const { say, replayed, omissions } = await diary({
    callTimeout: 1,
    limits: { ...limits, hostCall: 1e6, taskAfter: 1e6 },
  });
  expect((await say([["hang"]]).ended).calls[0].result).toContain("the host ended the call");
  expect(omissions()[0]).toContain("Calls to hang were cut short");
  expect(await replayed()).toEqual([]);
});

test("a replay does not wait out a long time limit", async () => {
  const { host, say, omissions, replayed } = await diary();
  const now = performance.now.bind(performance);
  const clock = vi.spyOn(performance, "now");
  onTestFinished(() => clock.mockRestore());
  host.events.once("user-asked", () => clock.mockImplementation(() => now() + 61_000));
  await say([["greet", { timeout: 1000 }]]).ended;
  clock.mockRestore();
  expect(omissions()[0]).toContain("Calls to greet waited for over a minute");
  expect(await replayed()).toEqual([]);
});

test('an "always" that the extension remembers holds in a replay, also from another conversation', async () => {
  const person = { approve: async () => undefined, deliver: async () => "always" };
  const { recorder, say, replayed } = await diary({ person });
  await say([["erase", { name: "b" }]], { conversation: "b" }).ended;
  await say([["erase", { name: "a" }]]).ended;
  const [call] = callsIn(recorder.recordingOf("a"));
  expect(call).toMatchObject({ always: ["erase"], result: "-b -a" });
  expect(call).not.toHaveProperty("questions");
  // It runs, and only the other conversation's line is missing.
  await expect(replayed()).rejects.toThrow(/1 difference .*- -b -a\s+\+ -a\n/s);
  const host = await hostHere(withPackages(extension(DIARY), ["golem-agent-sdk"]));
  await host.replay(fileOf(recorder.recordingOf()));
  expect(await host.callAsModel("erase", { name: "c" })).toContain("nobody to ask");
});
