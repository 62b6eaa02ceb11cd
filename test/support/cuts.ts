import { Client, GolemError } from "golem-agent-sdk";
import { expect } from "vitest";
import { hostHere } from "./in-process.js";
import { extension } from "./project.js";
import { startRelay } from "./relay.js";
import { atRest, repeatsIn, witness } from "./witness.js";

const PIECES = ["one ", "twó ", "🦊"];
const INPUT = Buffer.from(PIECES.join(""));
const STDERR = Buffer.from("copied");
const AT_ONCE = 32;
const LONGEST_EXCHANGE = 2000;

/** An output is a beginning of the right bytes, and one that is not whole says so. */
function expectHonest(bytes, error, whole, place) {
  expect(bytes, place).toEqual(whole.subarray(0, bytes.length));
  if (bytes.length < whole.length) expect(error, place).toBeInstanceOf(Error);
}

export const CALL_CUTS = [
  ["request", "closed", { direction: "up" }],
  ["request", "reset", { direction: "up", reset: true }],
  ["answer", "closed", { direction: "down" }],
  ["answer", "reset", { direction: "down", reset: true }],
];

/** Cuts a call with streams at every `step`th byte, and checks that it is whole or fails, and runs at most once. */
export async function sweepCall(cut, step) {
  const { folder, journal } = witness();
  const host = await hostHere(folder);
  const [registration] = host.registrations();
  const url = registration.callback_url;
  const relay = await startRelay(url);
  await host.client.register({ ...registration, callback_url: relay.url });

  let failures = 0;
  for (let after = 0; !relay.cut && after < LONGEST_EXCHANGE; after += step) {
    relay.cut = { ...cut, after, from: "POST" };
    const place = `cut after ${after} bytes`;
    const got = await host.tool("copy").start({ id: after }, { stdin: PIECES }).collect();
    expectHonest(got.stdout, got.stdoutError, INPUT, place);
    expectHonest(got.stderr, got.stderrError, STDERR, place);
    if (got.error) failures++;
    if (got.error) expect(got.error.kind, place).toBe("unavailable");
    else expect(got, place).toMatchObject({ result: { bytes: INPUT.length }, stdout: INPUT, stderr: STDERR });
    if (relay.cut) expect(got.error, "with no cut").toBeUndefined();
  }
  expect(relay.cut, "the sweep has passed the last byte").toBeDefined();
  expect(failures).toBeGreaterThan(200 / step);

  // The caller's pool keeps the connections on which it asked about the tool.
  await relay.allClosed({ keptAlive: 2 });
  await atRest({ url, token: host.token }, { keptAlive: 2 });
  expect(repeatsIn(journal())).toEqual([]);
  // A tool must never take a broken input for a short one.
  const shortReads = journal().filter((line) => line.startsWith("read") && !line.startsWith(`read ${INPUT.length} `));
  expect(shortReads).toEqual([]);
}

export const TURN_CUTS = [
  ["closed", false],
  ["reset", true],
];

/** Cuts the host's answers at every `step`th byte, and checks that no turn is repeated and no reply is spoilt. */
export async function sweepTurn(reset, step) {
  const host = await hostHere(extension('export const tools = { echo: (text: string) => text + " é🦊" };'));

  async function sendCutAt(after) {
    const relay = await startRelay(host.url, { cut: { direction: "down", after, reset } });
    const conversation = `cut-${after}`;
    const sending = new Client(relay.url, host.token).send(conversation, "test", `echo text=${conversation}`);
    const outcome = await sending.catch((error) => error);
    relay.close();
    expect(host.turns.filter((turn) => turn.conversation === conversation)).toHaveLength(1);
    if (outcome instanceof GolemError) return "failed";
    expect(outcome).toBe(`${conversation} é🦊`);
    return relay.cut ? "uncut" : "mended";
  }

  const outcomes = [];
  while (outcomes.at(-1) !== "uncut" && outcomes.length * step < LONGEST_EXCHANGE) {
    const batch = Array.from({ length: AT_ONCE }, (_, index) => sendCutAt((outcomes.length + index) * step));
    outcomes.push(...(await Promise.all(batch)));
  }
  // Only a cut in the answer to the POST, which holds the turn's id, loses the reply.
  const cuts = (bytes) => Math.ceil(bytes / step);
  const course = `^(failed ){${cuts(100)},${cuts(300)}}(mended ){${cuts(200)},}((mended|uncut) )*uncut$`;
  expect(outcomes.join(" ")).toMatch(new RegExp(course));
}
