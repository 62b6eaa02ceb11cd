import { once } from "node:events";
import { createRequire } from "node:module";
import { type AddressInfo, createServer } from "node:net";
import { checkChannel, startHost } from "golem-agent-sdk/testing";
import type { TelegramServer } from "telegram-test-api/lib/telegramServer.js";
import { expect, onTestFinished, test } from "vitest";
import { OWNER, TOKEN } from "./bot-api.js";

const Server: typeof TelegramServer = createRequire(import.meta.url)("telegram-test-api");

/** It takes 0 to mean its default port. */
async function freePort(): Promise<number> {
  const probe = createServer();
  await once(probe.listen(0, "127.0.0.1"), "listening");
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), "close");
  return port;
}

// This Bot API is somebody else's. It has no files, never delivers a message twice, and refuses the typing indicator.
test("it keeps the contract of a chat channel with telegram-test-api", { timeout: 90_000 }, async () => {
  const server = new Server({ port: await freePort(), host: "127.0.0.1", storeTimeout: 600 });
  await server.start();
  onTestFinished(async () => void (await server.stop()));
  const env = { TELEGRAM_API_URL: server.config.apiURL, TELEGRAM_BOT_TOKEN: TOKEN, TELEGRAM_ALLOWED_USERS: `${OWNER}` };
  const host = await startHost({ env });
  onTestFinished(() => host.close());
  const clientOf = (userId: number, isGroup = false) =>
    server.getClient(TOKEN, { userId, chatId: isGroup ? -5000 : userId, type: isGroup ? "group" : "private" });
  const sent = () => server.storage.botMessages.map(({ message }) => message);

  const checks = await checkChannel(host, {
    owner: String(OWNER),
    stranger: "2002",
    write({ sender, text, isGroup }) {
      const client = clientOf(Number(sender), isGroup);
      // In a group, a command is for the bot. This server marks one as Telegram does.
      return isGroup
        ? client.sendCommand(client.makeCommand(`/ask ${text}`))
        : client.sendMessage(client.makeMessage(text));
    },
    sent: () => sent().map(({ chat_id, text }) => ({ to: String(chat_id), text })),
    command: (name) => clientOf(OWNER).sendCommand(clientOf(OWNER).makeCommand(`/${name}`)),
    press(index) {
      const keyboard = sent().findLast(({ reply_markup }) => reply_markup)?.reply_markup;
      const { inline_keyboard } = keyboard as { inline_keyboard: { callback_data: string }[][] };
      const client = clientOf(OWNER);
      return client.sendCallback(client.makeCallbackQuery(inline_keyboard.flat()[index]?.callback_data ?? ""));
    },
  });
  expect(checks).toEqual(expect.arrayContaining(["buttons", "commands"]));
});
