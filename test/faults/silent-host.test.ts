import { Client, GolemError } from "golem-agent-sdk";
import { expect, test } from "vitest";
import { extension } from "../support/project.js";
import { startRelay } from "../support/relay.js";
import { background, eventually, hostFor, launch, post } from "../support/running.js";

const REGISTER = "POST /v1/extensions/register";
const BEAT = "POST /v1/extensions/heartbeat";
const PING = 'export const tools = { ping: () => "pong" };';

const CALLER = `
import { remoteTool } from "golem-agent-sdk";

export const tools = {
  ping: () => "pong",
  relay: () => remoteTool("other").call().catch((error) => error.kind),
};`;

test("an extension asks a silent host again, one connection at a time, and registers when it answers", async () => {
  const host = await hostFor();
  const relay = await startRelay(host.url, { silent: true });
  const { printed } = background([], { cwd: extension(PING), env: { GOLEM_URL: relay.url, GOLEM_TOKEN: host.token } });
  await eventually(() => expect(relay.unanswered(REGISTER)).toHaveLength(2));
  expect(relay.unanswered(REGISTER)[0].destroyed).toBe(true);

  relay.silent = false;
  await eventually(async () => expect(await host.callAsModel("ping")).toBe("pong"));
  expect(printed().match(/waiting for the Golem host/g)).toHaveLength(1);
  await relay.allClosed();
});

test("an extension that waits for a silent host still stops on SIGTERM", async () => {
  const relay = await startRelay((await hostFor()).url, { silent: true });
  const { child } = background([], { cwd: extension(PING), env: { GOLEM_URL: relay.url, GOLEM_TOKEN: "token" } });
  await eventually(() => expect(relay.unanswered(REGISTER)).toHaveLength(1));
  child.kill("SIGTERM");
  expect((await child).exitCode).toBe(0);
  await relay.allClosed();
});

test("an aborted wait for a silent turn closes its stream, and does not open another", async () => {
  const relay = await startRelay((await hostFor()).url, { silent: true });
  const stop = new AbortController();
  const next = new Client(relay.url).streamTurn("t", { signal: stop.signal }).next();
  await eventually(() => expect(relay.unanswered("GET /v1/turns/t")).toHaveLength(1));
  stop.abort(new Error("enough"));
  await expect(next).rejects.toThrow("enough");
  await relay.allClosed();
  expect(relay.unanswered("GET")).toHaveLength(1);
});

// One test, so that its waits of 30 s overlap.
test("when the host falls silent, each request to it fails once, and the extension serves on", async () => {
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
}, 120_000);
