import { readFileSync } from "node:fs";
import { join } from "node:path";
import { request } from "undici";
import { expect } from "vitest";
import { extension, write } from "./project.js";
import { eventually } from "./running.js";

const SOURCE = `
import { appendFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { bash, type ToolContext, tool } from "golem-agent-sdk";

let running = 0;

/** A file outlives a SIGKILL. */
async function witnessed<Result>(id: number, run: (note: (event: string) => void) => Promise<Result>) {
  const note = (event: string) => appendFileSync("journal", event + " " + id + "\\n");
  note("started");
  running++;
  try {
    return await run(note);
  } finally {
    running--;
  }
}

export const tools = {
  work: (id: number, milliseconds = 0) => witnessed(id, () => sleep(milliseconds, "worked " + id)),
  hang: (id: number, { signal }: ToolContext) =>
    witnessed(id, (note) => sleep(3_600_000, undefined, { signal }).finally(() => note("aborted"))),
  copy: tool({
    streams: { stdin: true, stdout: true, stderr: true },
    run: (id: number, { stdin, stdout, stderr }: ToolContext) =>
      witnessed(id, async (note) => {
        let bytes = 0;
        for await (const chunk of stdin) {
          bytes += chunk.length;
          stdout.write(chunk);
        }
        note("read " + bytes + " bytes in");
        stderr.write("copied");
        return { bytes };
      }),
  }),
  bash: bash(),
  holding(port?: number) {
    const sockets = port
      ? process._getActiveHandles().filter((handle) => handle.localPort === port)
      : process.getActiveResourcesInfo().filter((kind) => kind === "TCPSocketWrap");
    // Less the one that this call came on.
    return { running, sockets: sockets.length - 1 };
  },
};
`;

const folders = new Map();

/**
 * An extension whose tools write down what happens to them. `more` is added to its source. Tests share the project, one
 * at a time, and each begins with an empty journal.
 */
export function witness({ more = "", golem = {} } = {}) {
  if (!folders.has(more)) folders.set(more, extension(SOURCE + more, { golem }));
  const folder = write(folders.get(more), { journal: "" });
  return { folder, journal: () => readFileSync(join(folder, "journal"), "utf8").split("\n").slice(0, -1) };
}

/** On a connection of its own, which is closed afterwards. */
export async function callOnce({ url, token }, name, args = {}) {
  const headers = { authorization: `Bearer ${token}` };
  const options = { method: "POST", headers, body: JSON.stringify(args), reset: true };
  return (await request(`${url}/v1/tools/${name}`, options)).body.json();
}

/**
 * Waits until the witness runs no call, and holds no more connections than its callers keep on purpose. In the test's
 * process, which has the callers' ends too, only the connections to the witness's port count.
 */
export function atRest(address, { keptAlive = 0, ownProcess = false } = {}) {
  const args = ownProcess ? {} : { port: Number(new URL(address.url).port) };
  return eventually(async () => {
    const { running, sockets } = JSON.parse((await callOnce(address, "holding", args)).result);
    expect(running).toBe(0);
    expect(sockets).toBeGreaterThanOrEqual(0);
    expect(sockets).toBeLessThanOrEqual(keptAlive);
  });
}

export function repeatsIn(list) {
  const seen = new Set();
  return list.filter((item) => seen.has(item) || !seen.add(item));
}
