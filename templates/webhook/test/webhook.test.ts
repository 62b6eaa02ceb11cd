import { createHmac } from "node:crypto";
import { startHost, type TestHost } from "golem-agent-sdk/testing";
import { expect, onTestFinished, test, vi } from "vitest";

vi.setConfig({ testTimeout: 60_000 });

const KEY = Buffer.from("a key that only these tests have");
const LEAK = '{"sensor":"cellar","id":12345678901234567890}';

async function start(env: Record<string, string> = {}): Promise<TestHost> {
  const host = await startHost({
    env: { WEBHOOK_SECRET: `whsec_${KEY.toString("base64")}`, WEBHOOK_PORT: "0", ...env },
  });
  onTestFinished(() => host.close());
  return host;
}

/** Signs as the Standard Webhooks specification says, and not with the library that checks it. */
async function send(host: TestHost, id: string, body: string, { key = KEY, time = Date.now() } = {}): Promise<number> {
  const timestamp = String(Math.floor(time / 1000));
  const signature = createHmac("sha256", key).update(`${id}.${timestamp}.${body}`).digest("base64");
  const headers = { "webhook-id": id, "webhook-timestamp": timestamp, "webhook-signature": `v1,${signature}` };
  return (await fetch(await host.call<string>("webhookAddress"), { method: "POST", headers, body })).status;
}

test("a signed delivery wakes the agent, whose reply goes to the user", async () => {
  const host = await start({ WEBHOOK_PROMPT: "Is this urgent?" });
  host.script("There is water in the cellar.");
  expect(await host.call("webhookAddress")).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/$/);
  expect(await send(host, "1", LEAK)).toBe(202);
  expect(await host.nextEvent()).toMatchObject({ text: "Is this urgent?", data: LEAK });
  await vi.waitFor(() => expect(host.user.messages).toMatchObject([{ text: "There is water in the cellar." }]), 10_000);
});

test("a delivery runs once, though the extension is killed as it answers and the sender tries again", async () => {
  const host = await start();
  await send(host, "1", "first");
  await host.restart({ kill: true });
  expect([await send(host, "1", "first"), await send(host, "2", "second")]).toEqual([202, 202]);
  const bodies = () => host.turns.flatMap(({ text }) => text.match(/"(first|second)"/g) ?? []);
  await vi.waitFor(() => expect(bodies()).toEqual(['"first"', '"second"']), 10_000);
});

test("what is unsigned, forged, old or too large is refused, and wakes nobody", async () => {
  const host = await start();
  const url = await host.call<string>("webhookAddress");
  expect((await fetch(url)).status).toBe(405);
  expect((await fetch(url, { method: "POST", body: LEAK })).status).toBe(401);
  expect(await send(host, "1", LEAK, { key: Buffer.from("another key") })).toBe(401);
  expect(await send(host, "2", LEAK, { time: Date.now() - 3_600_000 })).toBe(401);
  expect(await send(host, "3", "x".repeat(31 * 1024))).toBe(413);
  expect(await send(host, "4", "\u0001".repeat(20_000))).toBe(413);
  await send(host, "5", "sound");
  expect(await host.nextEvent()).toMatchObject({ data: "sound" });
});

test("a secret that is not Base64 stops the start, with the fix", async () => {
  await expect(start({ WEBHOOK_SECRET: "not Base64!" })).rejects.toThrow(
    "WEBHOOK_SECRET must be Base64. Make one with",
  );
});
