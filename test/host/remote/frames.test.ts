import fc from "fast-check";
import { expect, test } from "vitest";
import { Secrets } from "../../../src/core/extension/secrets/secrets.js";
import { FRAME, frame, framesOf, readFrames } from "../../../src/host/remote/frames.js";

const isData = (kind) => [FRAME.stdin, FRAME.stdout, FRAME.stderr].includes(kind);

/** A stream's bytes may come in any pieces, so neighbouring ones are joined before comparing. */
function joined(frames) {
  const result = [];
  for (const { kind, bytes } of frames.filter((one) => !isData(one.kind) || one.bytes.length > 0)) {
    const hex = Buffer.from(bytes).toString("hex");
    if (isData(kind) && result.at(-1)?.kind === kind) result.at(-1).hex += hex;
    else result.push({ kind, hex });
  }
  return result;
}

async function read(chunks) {
  const frames = [];
  for await (const found of readFrames(chunks)) frames.push(found);
  return frames;
}

test("any frames come back as they were, wherever the bytes are cut", async () => {
  const frames = fc.array(fc.record({ kind: fc.constantFrom(...Object.values(FRAME)), bytes: fc.uint8Array() }));
  const property = fc.asyncProperty(frames, fc.array(fc.nat(100)), async (sent, cuts) => {
    const wire = Buffer.concat(sent.flatMap(({ kind, bytes }) => frame(kind, Buffer.from(bytes))));
    const edges = [0, ...cuts.toSorted((a, b) => a - b), wire.length + 100];
    const chunks = edges.slice(1).map((end, index) => wire.subarray(edges[index], end));
    expect(joined(await read(chunks))).toEqual(joined(sent));
  });
  await fc.assert(property, { seed: 3, numRuns: 500 });
});

test("a frame is a kind byte, a big-endian length and the bytes", () => {
  expect(Buffer.concat(frame(FRAME.answer, "é")).toString("hex")).toBe("0600000002c3a9");
});

test("a frame that is cut short is never given as a whole one", async () => {
  const wire = Buffer.concat(frame(FRAME.answer, '{"value":1}'));
  for (let length = 0; length < wire.length; length++) expect(await read([wire.subarray(0, length)])).toEqual([]);
});

test("a frame that would have to be held is refused by its header, and a stream's is not", async () => {
  const header = (kind) => Buffer.from([kind, 0x04, 0, 0, 1]);
  await expect(read([header(FRAME.call)])).rejects.toThrow("larger than 64 MiB");
  expect(await read([header(FRAME.stdout), Buffer.from("a")])).toEqual([
    { kind: FRAME.stdout, bytes: Buffer.from("a") },
  ]);
});

test("a stream that fails ends with its error, after its bytes", async () => {
  async function* failing() {
    yield Buffer.from("so far");
    throw new Error("disk full");
  }
  const chunks = [];
  for await (const parts of framesOf(new Secrets(), "stderr", failing())) chunks.push(...parts);
  expect((await read(chunks)).map(({ kind, bytes }) => [kind, String(bytes)])).toEqual([
    [FRAME.stderr, "so far"],
    [FRAME.end, '{"stream":"stderr","error":"disk full"}'],
  ]);
});
