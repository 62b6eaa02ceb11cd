import { pipeline } from "node:stream/promises";
import { crc32 } from "node:zlib";
import { remoteTool, type ToolContext, tool } from "golem-agent-sdk";

const CHUNK_BYTES = 64 * 1024;

const copy = tool({
  description: "Copy the input to the output.",
  input: { type: "object", properties: {} },
  streams: { stdin: "required", stdout: true },
  run: (_args, { stdin, stdout }: ToolContext) => pipeline(stdin, stdout),
});

/** Send bytes through a copying tool, and give the checksums of what went in and what came out. */
async function push(bytes: number, remote: boolean) {
  const sent = { bytes: 0, checksum: 0 };
  const received = { bytes: 0, checksum: 0 };
  const count = (tally: typeof sent, chunk: Buffer) => {
    tally.bytes += chunk.length;
    tally.checksum = crc32(chunk, tally.checksum);
    return chunk;
  };
  // Each chunk is new memory, so that keeping them would show.
  function* chunks() {
    while (sent.bytes < bytes) yield count(sent, Buffer.alloc(CHUNK_BYTES, `${sent.bytes},`));
  }
  const run = (remote ? remoteTool("far_copy") : copy).start({}, { stdin: chunks() });
  for await (const chunk of run.stdout) count(received, chunk);
  await run.wait();
  return { sent, received };
}

export const near = { copy, push };
export const far = { far_copy: copy };
