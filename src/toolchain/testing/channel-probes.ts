import { existsSync, readFileSync } from "node:fs";
import { sep } from "node:path";
import { deferred } from "../../core/util/waiting.js";
import { arrival, assert, exchange, type Probe, say, sentWith } from "./channel-session.js";

/** Longer than any service's message, in words that no markup changes. */
const LONG_REPLY = Array.from({ length: 1500 }, (_, index) => `w${1000 + index}😀`);

// Each word that a probe looks for is used once, so it is known in whatever markup a service wraps around it.
export const PROBES: Record<string, Probe> = {
  reply: {
    async run(session) {
      await exchange(session, "first ü 😀", "ReplyToFirst");
      const { conversation = "", text } = session.host.turns.at(-1) ?? {};
      assert(text === "first ü 😀", `the agent was given ${JSON.stringify(text)}`);
      assert(conversation.startsWith(`${session.channel}:`), `its conversation is ${conversation}`);
    },
  },
  order: {
    async run(session) {
      const numbers = [1, 2, 3, 4];
      const { turns } = session.host;
      for (const _ of numbers) session.host.script((messages) => `ReplyTo${messages.at(-1)?.content}`);
      for (const number of numbers) await say(session, `Burst${number}`);
      for (const number of numbers) await arrival(session, `ReplyToBurst${number}`);
      const posted = turns.slice(-numbers.length).map(({ text }) => text.at(-1));
      const replied = sentWith(session, "ReplyToBurst").map(({ text }) => /Burst(\d)/.exec(text)?.[1]);
      assert(
        `${posted}` === `${numbers}` && `${replied}` === `${numbers}`,
        `messages 1 to 4 were answered as ${replied}`,
      );
    },
  },
  "long reply": {
    async run(session) {
      session.host.script(LONG_REPLY.join(" "));
      await say(session, "Count.");
      await arrival(session, LONG_REPLY.at(-1) as string);
      const words = session.service.sent().flatMap(({ text }) => text.match(/w\d{4}😀/gu) ?? []);
      assert(`${words}` === `${LONG_REPLY}`, `${words.length} of its ${LONG_REPLY.length} words came, or not in order`);
    },
  },
  stranger: {
    async run(session) {
      const { service, host } = session;
      const [turns, sent] = [host.turns.length, service.sent().length];
      for (const isGroup of [true, false, false])
        await service.write({ sender: service.stranger, text: "hi", isGroup });
      const told = await session.until("a message to the stranger", () => service.sent()[sent]);
      assert(told.to === service.stranger, `a stranger was answered in ${told.to}, and not in private`);
      assert(told.text.includes(service.stranger), "a stranger was not told their id");
      await exchange(session, "And me?", "ReplyAfterStranger");
      assert(host.turns.length === turns + 1, "a stranger's message reached the agent");
      assert(service.sent().length === sent + 2, "a stranger was answered in a group, or twice");
    },
  },
  group: {
    async run(session) {
      const { service, host } = session;
      host.script("ReplyInGroup");
      await service.write({ sender: service.owner, text: "To all.", isGroup: true });
      const { to } = await session.until("the reply in a group", () => sentWith(session, "ReplyInGroup")[0]);
      assert(to !== service.owner, "the reply to a group went to the private chat");
      await session.deliver({ kind: "tell", text: "ToldToOwner" });
      await arrival(session, "ToldToOwner");
    },
  },
  question: {
    async run(session) {
      const turns = session.host.turns.length;
      const [answer] = await Promise.all([
        session.deliver({ kind: "ask", text: "TypedQuestion", choices: ["small", "large"] }),
        arrival(session, "TypedQuestion").then(() => say(session, "Large")),
      ]);
      assert(answer === "large", `the answer "Large" was read as ${answer}`);
      assert(session.host.turns.length === turns, "an answer reached the agent");
    },
  },
  buttons: {
    needs: "press",
    async run(session) {
      const [answer] = await Promise.all([
        session.deliver({ kind: "ask", text: "ButtonQuestion", choices: ["red", "long ".repeat(30).trim()] }),
        arrival(session, "ButtonQuestion").then(() => session.service.press?.(1)),
      ]);
      assert(answer?.startsWith("long"), `the second button was read as ${answer}`);
      const turns = session.host.turns.length;
      await session.service.press?.(0);
      await exchange(session, "And now?", "ReplyAfterButton");
      assert(
        session.host.turns.length === turns + 1,
        "a late press reached the agent. Give it to receive() as `button`",
      );
    },
  },
  repeat: {
    needs: "repeat",
    async run(session) {
      await exchange(session, "Only once.", "ReplyToOnce");
      const turns = session.host.turns.length;
      await session.service.repeat?.();
      await exchange(session, "Next.", "ReplyAfterRepeat");
      assert(session.host.turns.slice(turns)[0]?.text === "Next.", "a message that came again became a second turn");
    },
  },
  file: {
    needs: "attach",
    async run(session) {
      session.host.script("ReplyToFile");
      await session.service.attach?.({ name: "../my notes.txt", content: "Buy stamps." });
      await arrival(session, "ReplyToFile");
      const [, path = ""] = /\[Attached file: (.+)\]/.exec(session.host.turns.at(-1)?.text ?? "") ?? [];
      assert(existsSync(path) && path.includes(`${sep}data${sep}`), "the turn names no file in the data folder");
      assert(readFileSync(path, "utf8") === "Buy stamps.", "the file was saved with other content");
    },
  },
  SIGKILL: {
    async run(session) {
      const { host, extension } = session;
      const reply = deferred<string>();
      const [turns, requests] = [host.turns.length, host.modelRequests.length];
      host.script(() => reply.promise);
      await say(session, "Take your time.");
      await session.until("the turn", () => host.modelRequests.length > requests);
      await host.restart({ extension, kill: true });
      reply.resolve("ReplyAfterKill");
      await arrival(session, "ReplyAfterKill");
      await exchange(session, "Still there?", "ReplyAfterRestart");
      assert(host.turns.length === turns + 2, "a turn was posted twice");
      assert(sentWith(session, "ReplyAfterKill").length === 1, "the reply came twice");
    },
  },
};
