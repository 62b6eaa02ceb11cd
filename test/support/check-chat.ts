import { checkChannel } from "golem-agent-sdk/testing";
import { OWNER, STRANGER } from "./chat-service.js";

/** Runs `checkChannel` against a `chatService`. */
export function checkChat(host, service, more) {
  return checkChannel(host, {
    ...{ owner: OWNER, stranger: STRANGER },
    write: ({ text, sender, isGroup }) => service.write(text, { sender, ...(isGroup && { isGroup, chat: "group" }) }),
    sent: () => service.sent.map(({ chat, text }) => ({ to: chat.replace("dm-", ""), text })),
    repeat: () => service.offer(service.last),
    press: (index) =>
      service.press(
        service.sent.findLast(({ buttons }) => buttons),
        index,
      ),
    attach: (file) => service.attach("", file),
    album: (files) => files.map((file) => Object.assign(service.attach("", file), { batch: "album" })),
    reply: ({ text, quote }) => service.write(text, { quote }),
    forward: (text) => service.write(text, { forwardedFrom: "somebody" }),
    command: (name) => service.write(`/${name}`),
    sentFiles: () => service.uploads.map(({ chat, ...file }) => ({ to: chat.replace("dm-", ""), ...file })),
    edits: () => service.edits.map(({ text }) => text),
    ...more,
  });
}
