import { once } from "node:events";
import { connect } from "node:net";
import { execa } from "execa";
import { Client, GolemError } from "golem-agent-sdk";
import { expect, onTestFinished, test } from "vitest";
import { freePort } from "../support/free-port.js";
import { extension } from "../support/project.js";
import { expectStallsToEnd } from "../support/raw-callers.js";
import { startRelay } from "../support/relay.js";
import { eventually, hostFor, launch, post } from "../support/running.js";

const BEAT = "POST /v1/extensions/heartbeat";

const CALLER = `
import { remoteTool } from "golem-agent-sdk";

export const tools = {
  ping: () => "pong",
  relay: () => remoteTool("other").call().catch((error) => error.kind),
};`;

const LISTEN = `
const server = require("node:net").createServer();
server.listen({ host: "127.0.0.1", port: 0, backlog: 1 }, () => console.log(String(server.address().port)));`;

async function listener() {
  const child = execa(process.execPath, ["-e", LISTEN], { reject: false });
  onTestFinished(() => void child.kill("SIGKILL"));
  const port = Number(await once(child.stdout, "data"));
  return { child, port, url: `http://127.0.0.1:${port}` };
}

async function failureOfTurnAt(url) {
  const failure = await new Client(url)
    .streamTurn("t")
    .next()
    .catch((error) => error);
  expect(failure).toBeInstanceOf(GolemError);
  return failure.message;
}

/** When the host falls silent, each request to it fails once, and the extension serves on. */
async function silentHost() {
  const host = await hostFor();
  const relay = await startRelay(host.url);
  const folder = extension(CALLER, { golem: { uses: ["other"] } });
  const { url, printed } = await launch(host, folder, { env: { GOLEM_URL: relay.url } });
  await relay.allClosed();
  relay.silent = true;

  const client = new Client(relay.url, host.token);
  const [sent, ready, relayed] = await Promise.all([
    client.send("c", "test", "hello").catch((error) => error),
    client.waitReady({ timeout: 1000 }).catch((error) => error),
    post(host, "/v1/tools/relay", {}, { url }),
  ]);
  expect(sent).toBeInstanceOf(GolemError);
  expect(sent.message).toContain("no answer within 30 s");
  expect(relay.unanswered("POST /v1/conversations/c/turns")).toHaveLength(1);
  expect(ready.message).toContain("not ready within 1 s");
  expect(relayed.result).toBe("unavailable");
  expect((await post(host, "/v1/tools/ping", {}, { url })).result).toBe("pong");
  await eventually(() => expect(relay.unanswered(BEAT).length).toBeGreaterThan(1));

  relay.silent = false;
  await eventually(() => expect(printed()).toContain("found the host again"));
  expect(printed().match(/lost the host/g)).toHaveLength(1);
  expect(await host.callAsModel("ping")).toBe("pong");
  await relay.allClosed();
}

/** A turn is given up when its host stays away, whether connections are refused or go unheard. */
async function lostHost() {
  // The system could give the port of a killed listener to another test's server during the wait.
  const [absent, frozen] = [`http://127.0.0.1:${await freePort()}`, await listener()];
  // With its queue full, Linux ignores further attempts, just as a machine that is switched off does.
  frozen.child.kill("SIGSTOP");
  const queue = Array.from({ length: 8 }, () => connect(frozen.port, "127.0.0.1").on("error", () => {}));
  onTestFinished(() => {
    for (const socket of queue) socket.destroy();
  });
  await once(queue[0], "connect");

  expect(await Promise.all([absent, frozen.url].map(failureOfTurnAt))).toEqual([
    expect.stringMatching(/^lost the turn's event stream: .*ECONNREFUSED.* within 30 s/),
    expect.stringMatching(/^lost the turn's event stream: .*Connect Timeout.* within 30 s/),
  ]);
}

// One test, so that its waits of 30 s overlap.
test("a silent host, a lost host and a stalled caller are each given up after the real time limit", async () => {
  await Promise.all([silentHost(), process.platform === "linux" && lostHost(), expectStallsToEnd()]);
}, 120_000);
