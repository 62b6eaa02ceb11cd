import { expect, test } from "vitest";
import { redirectsIn } from "../../../src/core/protocol/redirects.js";
import { channelTo } from "../../support/chat-projects.js";
import { chatService, FRIEND, OWNER } from "../../support/chat-service.js";
import { ACCOUNT_TOOLS, browse, identityProvider, linkIn, settingsFor } from "../../support/identity.js";
import { backgroundHere, hostHere, unchanging } from "../../support/in-process.js";
import { extension, temporaryFolder, withPackages } from "../../support/project.js";
import { eventually } from "../../support/running.js";

const project = unchanging(withPackages(extension(ACCOUNT_TOOLS), ["golem-agent-sdk"]));
const ASKS = /needs you to sign in to calendar/;
const UNUSED = /No sign-in is waiting for that address/;

/** The model calls `get` for "calendar?", and repeats anything else. */
async function setUp({ options, limits, env } = {}) {
  const [identity, service] = await Promise.all([identityProvider(), chatService()]);
  const host = await hostHere(project, channelTo(service), {
    env: { ...settingsFor(identity, options), ...env },
    limits,
  });
  const read = [];
  const step = (messages) => {
    read.push(JSON.stringify(messages));
    const { content } = messages.at(-1);
    return content === "calendar?" ? { call: "get" } : `re: ${content}`;
  };
  host.script(...Array(20).fill(step));
  const questions = () => service.texts().filter((text) => ASKS.test(text));
  return { identity, service, host, questions, readByModel: () => read.join() };
}

test("only the owner's address with the right state signs in, none reaches the model, and other messages do", async () => {
  const { identity, service, readByModel } = await setUp();
  service.write("calendar?", { sender: FRIEND, chat: "group", isGroup: true });
  const question = await service.shows(ASKS);
  expect(question.chat).toBe(`dm-${OWNER}`);
  const address = await browse(linkIn(question));

  service.write(address, { sender: FRIEND });
  await service.shows(UNUSED);
  service.write(address, { sender: FRIEND, chat: `dm-${OWNER}` });
  await service.shows(UNUSED, 1);
  service.write(address.replace(/state=[^&]+/, "state=other"));
  await service.shows(UNUSED, 2);
  service.write("What time is it?");
  await service.shows("re: What time is it");
  expect(identity.granted).toEqual([]);

  service.write(`Here: [${address}](${address})`);
  expect((await service.shows("re: owner")).chat).toBe("group");
  await service.shows("You are signed in to calendar");
  service.write(`Did ${address} work?`, { quote: address });
  await service.shows(/^re: .*Did +work/s);
  for (const secret of [new URL(address).searchParams.get("code"), "code_challenge", ...identity.tokens])
    expect(readByModel()).not.toContain(secret);
});

test("the device's code comes in the chat, and the call goes on when it has been entered", async () => {
  const { service } = await setUp({ options: { flow: "device" } });
  service.write("calendar?");
  const question = await service.shows(/The code for that page is [A-Z]{4}-[A-Z]{4}/);
  await browse(linkIn(question));
  await service.shows("re: owner");
});

test("a revoked grant asks once for all the calls that meet it, and not again after a skip", async () => {
  const { identity, service, host, questions } = await setUp();
  const first = host.callAsModel("get");
  service.write(await browse(linkIn(await service.shows(ASKS))));
  expect(await first).toBe("owner");

  await identity.revoke();
  const calls = [1, 2, 3].map(() => host.callAsModel("get"));
  await service.shows(ASKS, 1);
  service.write("Skip");
  for (const result of [...(await Promise.all(calls)), await host.callAsModel("get")])
    expect(result).toContain('and has not. Account "calendar" needs a login. Run: golem login calendar --dir');
  expect(questions()).toHaveLength(2);
});

test("two copies that share a login have one question open between them", async () => {
  const [identity, ...services] = await Promise.all([identityProvider(), chatService(), chatService()]);
  const env = { ...settingsFor(identity), GOLEM_STATE_DIR: temporaryFolder() };
  const first = await hostHere(project, channelTo(services[0]), { env });
  const second = await hostHere(project, channelTo(services[1], { id: "other" }), { env });
  const calls = [first.callAsModel("get")];
  const question = await services[0].shows(ASKS);
  calls.push(second.callAsModel("get"));
  services[1].write("/help");
  await services[1].shows("Write to me");
  services[0].write(await browse(linkIn(question)));
  expect(await Promise.all(calls)).toEqual(["owner", "owner"]);
  expect(services[1].sent).toHaveLength(1);
});

test("after the pause a call asks again, and work that starts by itself does not", async () => {
  const { service, host, questions } = await setUp({ limits: { loginPause: 0 } });
  await host.call("later");
  await service.shows(ASKS);
  service.write("skip");
  const failures = () => host.output().match(/later: The owner was asked/g);
  await eventually(() => expect(failures()).toHaveLength(1));
  await host.call("later");
  await eventually(() => expect(failures()).toHaveLength(2));
  expect(questions()).toHaveLength(1);

  service.write("calendar?");
  service.write(await browse(linkIn(await service.shows(ASKS, 1))));
  await service.shows("re: owner");
});

test("a code that the service refuses is reported, and the next call asks again at once", async () => {
  const { service, host } = await setUp();
  const failed = host.callAsModel("get");
  service.write((await browse(linkIn(await service.shows(ASKS)))).replace("code=", "code=x"));
  await service.shows(/The sign-in to calendar failed: the service answered invalid\\_grant/);
  expect(await failed).toMatch(/invalid_grant.* Run: golem login calendar/);
  const again = host.callAsModel("get");
  service.write(await browse(linkIn(await service.shows(ASKS, 1))));
  expect(await again).toBe("owner");
});

test("a slow sign-in becomes a task, and a secret in the link does not break it", async () => {
  const options = { clientId: undefined };
  const { service } = await setUp({ options, limits: { taskAfter: 50 }, env: { SOME_SECRET: "offline_access" } });
  service.write("calendar?");
  await service.shows(/re: .*task /s);
  service.write(await browse(linkIn(await service.shows(ASKS))));
  await service.shows(/re: .*\bowner\b/s);
});

test("with no chat, the error names the command", async () => {
  const host = await hostHere();
  const env = settingsFor(await identityProvider());
  await backgroundHere(host, project, { env, isAlone: true, limits: { chatStart: 1 } }).started;
  expect(await host.callAsModel("get")).toBe(
    `error: Account "calendar" needs a login. Run: golem login calendar --dir ${project}`,
  );
});

test.each([
  "127.0.0.1:5000/callback?code=c&state=s",
  "<http://localhost:5000/callback?code=c&state=s|localhost>",
  '"https://app.example/back?state=golem-login-1&code=c#_=_".',
  "(see http://127.0.0.1:5000/callback?state=s&code=c).",
])("a redirect address is found in %s", (text) => {
  expect(redirectsIn(text).map((query) => query.get("code"))).toEqual(["c"]);
});

test("an ordinary address with a code is no redirect address", () => {
  expect(redirectsIn("https://shop.example/callback?code=SALE&state=CA http://localhost:3000/?code=1")).toEqual([]);
});
