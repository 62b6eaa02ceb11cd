import assert from "node:assert";
import { golemRequest, jsonOf } from "../calls.js";
import { Connection } from "../connection.js";
import { interleave } from "../sampling.js";

const EXTRA_MEGABYTES = 100;
const ONE_CHUNK = 64 * 1024;

/** Bytes go into a tool's stdin and come back from its stdout. Each sample has new processes, and so its own peak. */
export async function streams({ workspace, processes, host, quick }) {
  const [size, total] = quick ? ["256 MiB", 2 ** 28] : ["1 GiB", 2 ** 30];
  const [near, far] = [await workspace.ourStreams("near"), await workspace.ourStreams("far")];

  async function passThrough(remote) {
    const servers = [await processes.launch(near), ...(remote ? [await processes.launch(far)] : [])];
    const connection = await Connection.open(servers[0].url);
    async function push(bytes) {
      const answer = await connection.send(golemRequest(host.token, "/v1/tools/push", { bytes, remote }));
      const { sent, received } = JSON.parse(jsonOf(answer).result);
      assert.deepStrictEqual(received, { bytes, checksum: sent.checksum });
    }
    // What loads on first use does not grow with the stream, so it belongs to the baseline.
    await push(ONE_CHUNK);
    const before = servers.map((server) => server.memory());
    const startedAt = performance.now();
    await push(total);
    const speed = total / 1000 / (performance.now() - startedAt);
    const [caller, callee] = servers.map((server, index) => server.memory("VmHWM") - before[index]);
    await processes.stopAll();
    return { caller, callee, speed };
  }

  const plan = { rounds: quick ? 1 : 3, warmUp: 0 };
  const { local, between } = await interleave({ local: false, between: true }, plan, passThrough);
  const row = (title, runs, key) => ({ title, samples: { ours: runs.map((run) => run[key]) } });
  const memoryRow = (where, runs, key) => {
    const holds = runs.every((run) => run[key] < EXTRA_MEGABYTES);
    const targets = [{ text: `under ${EXTRA_MEGABYTES} in every run`, holds }];
    return { ...row(`Extra memory for ${size} through streams, ${where} (MB)`, runs, key), targets };
  };
  return {
    rows: [
      memoryRow("in one extension", local, "caller"),
      memoryRow("between two: the caller", between, "caller"),
      memoryRow("between two: the tool", between, "callee"),
      row("Streams in one extension (MB/s)", local, "speed"),
      row("Streams between two (MB/s)", between, "speed"),
    ],
  };
}
