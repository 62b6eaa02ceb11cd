import { expect, test } from "vitest";
import { fakeHost } from "../../support/fake-host.js";
import { freePort } from "../../support/free-port.js";
import { backgroundHere } from "../../support/in-process.js";
import { extension } from "../../support/project.js";
import { startRelay } from "../../support/relay.js";
import { eventually, hostFor } from "../../support/running.js";

const REGISTER = "POST /v1/extensions/register";
const BEAT = "POST /v1/extensions/heartbeat";

const PING = 'export const tools = { ping: () => "pong" };';
const folder = extension(PING);

test("it waits for the host, saying so once", async () => {
  const port = await freePort();
  const { printed } = backgroundHere({ url: `http://127.0.0.1:${port}`, token: "t" }, folder);
  await eventually(() => expect(printed()).toContain("golem dev"));
  let refusals = 3;
  const host = await fakeHost({ port, answer: () => (refusals-- > 0 ? [503, {}] : undefined) });
  await eventually(() => expect(host.registered).toHaveLength(4));
  expect(printed().match(/waiting for the Golem host at http/g)).toHaveLength(1);
  expect(host.registered[3]).toMatchObject({
    name: "sample",
    callback_url: expect.stringMatching(/^http:\/\/127\.0\.0\.1:\d+$/),
  });
  expect(Object.keys(host.registered[3])).toEqual(["name", "callback_url", "tools"]);
});

test("an extension asks a silent host again, one connection at a time, and registers when it answers", async () => {
  const host = await hostFor();
  const relay = await startRelay(host.url, { silent: true });
  const { printed } = backgroundHere({ url: relay.url, token: host.token }, folder, { limits: { hostAnswer: 500 } });
  await eventually(() => expect(relay.unanswered(REGISTER)).toHaveLength(2));
  expect(relay.unanswered(REGISTER)[0].destroyed).toBe(true);

  relay.silent = false;
  await eventually(async () => expect(await host.callAsModel("ping")).toBe("pong"));
  expect(printed().match(/waiting for the Golem host/g)).toHaveLength(1);
  await relay.allClosed();
});

test("when the host falls silent, the extension says so once, beats on, and finds it again", async () => {
  const host = await hostFor();
  const relay = await startRelay(host.url);
  const limits = { heartbeat: 100, hostAnswer: 1000 };
  const { started, stop, printed } = backgroundHere({ url: relay.url, token: host.token }, folder, { limits });
  await started;
  relay.silent = true;
  await eventually(() => expect(relay.unanswered(BEAT).length).toBeGreaterThan(1));
  expect(await host.callAsModel("ping")).toBe("pong");

  relay.silent = false;
  await eventually(() => expect(printed()).toContain("found the host again"));
  expect(printed().match(/lost the host/g)).toHaveLength(1);
  await stop();
  await relay.allClosed();
});

test("a channel waits for the host, and is not run again when the host restarts", async () => {
  const port = await freePort();
  const absent = await hostFor({ port });
  const address = { port, token: absent.token };
  await absent.close();
  const source = `${PING}\nexport class Sample { run() { console.log("running"); } }`;
  const cwd = extension(source, { golem: { channel: { id: "chat", entrypoint: "./index.ts:Sample" } } });
  const { printed } = backgroundHere(absent, cwd, { limits: { heartbeat: 100 } });
  await eventually(() => expect(printed()).toContain(absent.url));
  expect(printed()).not.toContain("running");
  const first = await hostFor(address);
  await eventually(() => expect(printed()).toContain("running"));
  await first.close();
  const second = await hostFor(address);
  await eventually(() => expect(second.registrations()).toHaveLength(1));
  expect(await second.call("ping")).toBe("pong");
  expect(printed().match(/running/g)).toHaveLength(1);
});
