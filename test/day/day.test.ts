import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFailed, onTestFinished, test } from "vitest";
import { BotApi, OWNER, TOKEN } from "../../templates/telegram/test/bot-api.js";
import { freePort } from "../support/free-port.js";
import { browse, identityProvider, SECRET } from "../support/identity.js";
import { succeeds } from "../support/packaging/user.js";
import { write } from "../support/project.js";
import { eventually } from "../support/running.js";
import { newMachine, phoneOf } from "./owner.js";
import {
  CONTEXT_BYTES,
  deliverWebhook,
  picturesIn,
  publishReports,
  SUMMARY,
  startModel,
  startShop,
  WEBHOOK_SECRET,
} from "./world.js";

const MODEL_KEY = "sk-only-for-this-day-0123456789";
const PHOTO = Buffer.from("ffd8ffe000104a46494600010100000100010000ffd9", "hex");

test("one day in an owner's life", { timeout: 20 * 60_000 }, async () => {
  const [machine, telegram, model, identity] = await Promise.all([
    newMachine(),
    BotApi.start(),
    startModel(),
    identityProvider(),
  ]);
  onTestFinished(() => telegram.close());
  onTestFailed(() => console.log(readFileSync(machine.hostLog, { encoding: "utf8", flag: "a+" })));
  const [shop, webhookPort, phone] = [await startShop(identity), await freePort(), phoneOf(telegram)];
  const golem = (...args) => succeeds(machine.golem(...args));
  const configure = (name, settings) =>
    golem("config", name, ...Object.entries(settings).map((pair) => pair.join("=")));

  // The owner installs everything, with no project.
  for (const template of ["telegram", "openai", "webhook"]) await golem("install", "--template", template);
  await golem("install", "--mcp", "@modelcontextprotocol/server-memory");
  await golem("install", "--openapi", `${shop.url}/openapi.json`, "--name", "shop");
  await golem("install", await publishReports(machine.home, 1));
  await configure("golem-telegram", {
    TELEGRAM_BOT_TOKEN: TOKEN,
    TELEGRAM_ALLOWED_USERS: OWNER,
    TELEGRAM_API_URL: telegram.url,
  });
  await configure("golem-openai", { OPENAI_API_KEY: MODEL_KEY, OPENAI_BASE_URL: model.url });
  await configure("golem-webhook", { WEBHOOK_SECRET, WEBHOOK_PORT: webhookPort });
  await configure("shop", { SHOP_CLIENT_ID: "private", SHOP_CLIENT_SECRET: SECRET });
  await configure("reports", { FIGURES_URL: `${shop.url}/figures` });
  const chosen = { provider: "openai", model: "small" };
  write(machine.home, {
    ".golem/conf.json": { default_model: chosen, fast_model: chosen, memory: { embedding: chosen } },
  });
  let host = await machine.serve();
  await host.hasAll();

  // They sign in from the chat, on a phone, where the last page does not load.
  const invitation = await phone.says("What have I ordered?", /shop needs you to sign in/);
  const lastPage = await browse(/http:[^\s"<]+/.exec(invitation)[0].replaceAll("&amp;", "&"));
  await phone.says(lastPage, /^You are signed in to shop\.$/);
  await phone.hears(/coffee.*Bearer \[secret\]/);
  await phone.says("Remember that I like tea.", /likes tea/);

  // They send a photo, and the model gets it.
  telegram.receive(undefined, { caption: "What is this?", photo: [telegram.upload(PHOTO)] });
  await phone.hears(/^I see a receipt\.$/);
  const pictures = model.requests.flatMap(({ body }) => body.messages.flatMap(picturesIn));
  expect(pictures).toContain(`data:image/jpeg;base64,${PHOTO.toString("base64")}`);

  // A tool takes longer than Golem waits. The chat goes on, and the PDF arrives later.
  await phone.says("Write the yearly report.", /task [0-9a-f]+/, 150_000);
  await phone.says("Hello?", /^Read: Hello\?$/);
  shop.release();
  await phone.hears(/^Here is the report\.$/);
  await eventually(() => expect(telegram.uploads).not.toEqual([]));

  // A webhook comes as the machine fails. Its sender delivers it again later, and the owner answers it.
  await phone.says("Thank you.", /^Read: Thank you\.$/);
  await eventually(() => expect(telegram.unconfirmed).toEqual([]));
  await golem("status");
  host.freeze();
  expect(await deliverWebhook(webhookPort)).toBe(202);
  await host.killWithExtensions();
  host = await machine.serve();
  await phone.hears(/^A courier is here with parcel 4711\.$/);
  await host.hasAll();
  expect(await deliverWebhook(webhookPort)).toBe(202);
  await phone.says("Tell him to leave it at the door.", /^I will, for parcel 4711\.$/);

  // A destructive call waits for approval. By now the login's token has expired.
  await identity.expire();
  await phone.says("Cancel order 1.", /Allow this call\?.*shop_cancelOrder/s);
  expect(shop.changes).toEqual([]);
  telegram.press(0);
  await phone.hears(/order 1 is cancelled/);

  // Golem alone is killed in a turn that has placed an order, and the owner writes while it is down.
  telegram.receive("Order tea.");
  await eventually(() => expect(model.isStuck).toBe(true));
  await host.kill();
  telegram.receive("Are you there?");
  host = await machine.serve();
  await phone.hears(/^Golem was stopped before it answered this/);
  await phone.hears(/^Read: Are you th$/);
  await host.hasAll();

  // The history passes the model's context, and the chat goes on.
  expect(model.refusals).toBe(0);
  for (let page = 10; page < 22; page++)
    await phone.says(`Chapter ${page} ${"and so on ".repeat(350)}`, new RegExp(`^Read: Chapter ${page}$`));
  expect(model.refusals).toBeGreaterThan(0);

  // An upgrade ruins its data and fails. It is undone, and all that was stored today is there.
  await publishReports(machine.home, 2);
  await machine.golem("upgrade", "reports");
  await phone.hears(/reports.*the migration broke/s);
  await host.hasAll();
  await phone.says("Which reports are there?", new RegExp(`version 1 has ${SUMMARY};$`));
  await phone.says("What do you know of me?", /likes tea/);
  const { problems } = JSON.parse((await golem("status", "--json")).stdout);
  expect(problems).toEqual([expect.objectContaining({ problem: expect.stringContaining("the migration broke") })]);

  // Nothing ran twice, and nothing came twice.
  expect(phone.unread()).toEqual([]);
  expect(shop).toMatchObject({ changes: ["DELETE /orders/1", "POST /orders"], downloads: 1 });
  expect(identity.granted).toEqual(["authorization_code", "refresh_token"]);
  expect(telegram.uploads.map(({ file }) => file)).toEqual([
    { name: "report.pdf", content: `%PDF-1.4\n${SUMMARY}\n%%EOF` },
  ]);
  const history = readFileSync(join(machine.home, ".golem", "conversations.json"), "utf8");
  const [[, { messages }], ...otherConversations] = JSON.parse(history);
  const turns = messages.filter(({ role }) => role === "user").map(({ content }) => content);
  expect(otherConversations).toEqual([]);
  expect(history.length).toBeGreaterThan(CONTEXT_BYTES * 1.5);
  expect(turns).toEqual([...new Set(turns)]);
  expect(turns.filter((text) => text.includes("4711"))).toHaveLength(1);

  // No secret is in a request to the model, a log, the history, the chat or what a command printed.
  const state = join(machine.home, ".golem", "extension-state");
  const logs = readdirSync(state, { recursive: true }).filter((path) => /\.log(\.1)?$/.test(path));
  expect(logs).toHaveLength(machine.installed().length);
  expect(new Set(model.requests.map(({ authorization }) => authorization))).toEqual(new Set([`Bearer ${MODEL_KEY}`]));
  const seen = [
    ...model.requests.map(({ body }) => JSON.stringify(body)),
    ...[machine.hostLog, ...logs.map((path) => join(state, path))].map((file) => readFileSync(file, "utf8")),
    ...[history, JSON.stringify(telegram.sent), ...machine.printed],
  ].join("\n");
  const code = new URL(lastPage).searchParams.get("code");
  const secrets = [TOKEN, MODEL_KEY, WEBHOOK_SECRET, SECRET, code, ...identity.tokens, ...machine.tokens];
  expect(secrets.filter((secret) => seen.includes(secret) || seen.includes(encodeURIComponent(secret)))).toEqual([]);
});
