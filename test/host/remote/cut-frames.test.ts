import { expect, test } from "vitest";
import { hostHere } from "../../support/in-process.js";
import { startRelay } from "../../support/relay.js";
import { atRest, repeatsIn, witness } from "../../support/witness.js";

const PIECES = ["one ", "twó ", "🦊"];
const INPUT = Buffer.from(PIECES.join(""));
const STDERR = Buffer.from("copied");
const LONGEST_EXCHANGE = 2000;

/** An output is a beginning of the right bytes, and one that is not whole says so. */
function expectHonest(bytes, error, whole, place) {
  expect(bytes, place).toEqual(whole.subarray(0, bytes.length));
  if (bytes.length < whole.length) expect(error, place).toBeInstanceOf(Error);
}

test.for([
  ["request", "closed", { direction: "up" }],
  ["request", "reset", { direction: "up", reset: true }],
  ["answer", "closed", { direction: "down" }],
  ["answer", "reset", { direction: "down", reset: true }],
])(
  "a call with streams whose %s is %s at any byte is whole or fails, and runs at most once",
  async ([, , cut]) => {
    const { folder, journal } = witness();
    const host = await hostHere(folder);
    const [registration] = host.registrations();
    const url = registration.callback_url;
    const relay = await startRelay(url);
    await host.client.register({ ...registration, callback_url: relay.url });

    let failures = 0;
    for (let after = 0; !relay.cut && after < LONGEST_EXCHANGE; after++) {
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
    expect(failures).toBeGreaterThan(200);

    // The caller's pool keeps the connections on which it asked about the tool.
    await relay.allClosed({ keptAlive: 2 });
    await atRest({ url, token: host.token }, { keptAlive: 2 });
    expect(repeatsIn(journal())).toEqual([]);
    // A tool must never take a broken input for a short one.
    const shortReads = journal().filter((line) => line.startsWith("read") && !line.startsWith(`read ${INPUT.length} `));
    expect(shortReads).toEqual([]);
  },
  120_000,
);
