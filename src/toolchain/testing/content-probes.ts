import { readFileSync } from "node:fs";
import { attachedFilesIn } from "../../core/call/results/parts.js";
import { deferred } from "../../core/util/waiting.js";
import { arrival, assert, exchange, type Probe, type Session, say, sentWith } from "./channel-session.js";

/** The checks of what a chat has beside bare text. Each needs more of the service's fake. */
export const CONTENT_PROBES: Record<string, Probe> = {
  quote: {
    needs: "reply",
    async run(session) {
      const text = await turnFor(session, "ReplyToQuote", () =>
        session.service.reply?.({ text: "Move this.", quote: "QuotedWords" }),
      );
      assert(
        /^\[The user replies .*QuotedWords.*\n\nMove this\.$/m.test(text),
        `the agent was given ${JSON.stringify(text)}`,
      );
    },
  },
  forward: {
    needs: "forward",
    async run(session) {
      const text = await turnFor(session, "ReplyToForward", () => session.service.forward?.("/new ForwardedWords"));
      const problem = `the agent was given ${JSON.stringify(text)}. Set \`forwardedFrom\` on a forwarded message`;
      assert(/^\[The user has forwarded .*\/new ForwardedWords/m.test(text), problem);
    },
  },
  album: {
    needs: "album",
    async run(session) {
      const contents = ["first", "second", "third"];
      const files = contents.map((content) => ({ name: `${content}.jpg`, content }));
      const text = await turnFor(session, "ReplyToAlbum", () => session.service.album?.(files));
      const saved = attachedFilesIn(text).map((path) => readFileSync(path, "utf8"));
      assert(
        `${saved}` === `${contents}`,
        `a turn has ${saved.length} of 3 files. Give their messages the same \`batch\``,
      );
    },
  },
  "sent file": {
    needs: "sentFiles",
    async run(session) {
      const { service, host } = session;
      const sentFiles = (): { to: string; name: string; content: string }[] => service.sentFiles?.() ?? [];
      const names = ["chart.png", "report.txt"];
      const [picture, report] = names.map((name) => session.saveFile(name, `Content of ${name}`));
      const before = sentFiles().length;
      await session.deliver({ kind: "tell", text: "", files: picture && [picture] });
      host.script(`Here is [ReplyWithLink](<${report?.path}>).`);
      await say(session, "Send it.");
      await arrival(session, "ReplyWithLink");
      await session.until("the linked file", () => sentFiles()[before + 1]);
      const sent = sentFiles().slice(before);
      const expected = names.map((name) => [service.owner, name, `Content of ${name}`]);
      const got = sent.map(({ to, name, content }) => [to, name, content]);
      assert(`${got}` === `${expected}`, `the service got ${JSON.stringify(sent)}`);
    },
  },
  commands: {
    needs: "command",
    async run(session) {
      const { service, host } = session;
      await service.command?.("help");
      await arrival(session, "/stop");
      const reply = deferred<string>();
      const [turns, requests] = [host.turns.length, host.modelRequests.length];
      host.script(() => reply.promise);
      await say(session, "Keep busy.");
      await session.until("the turn", () => host.modelRequests.length > requests);
      await service.command?.("stop");
      await arrival(session, "cannot stop the running turn");
      reply.resolve("ReplyAfterStop");
      await arrival(session, "ReplyAfterStop");
      assert(host.turns.length === turns + 1, "a command reached the agent");
    },
  },
  "fresh start": {
    needs: "command",
    async run(session) {
      const { service, host } = session;
      const conversation = host.turns.at(-1)?.conversation;
      await service.command?.("new");
      await arrival(session, "This is a fresh conversation");
      await exchange(session, "RememberedWords", "ReplyAfterNew");
      host.script(new Error("prompt is too long"));
      await exchange(session, "And more.", "ReplyAfterLength");
      const turns = host.turns.slice(-4);
      assert(new Set(turns.map((turn) => turn.conversation)).size === 3, "the chat stayed in its conversation");
      assert(turns.at(-1)?.text.includes("RememberedWords"), "a chat that grew too long lost its last exchanges");
      await session.deliver({ kind: "tell", text: "ToldToEarlier", conversation });
      await arrival(session, "ToldToEarlier");
    },
  },
  progress: {
    needs: "edits",
    async run(session) {
      const { service, host } = session;
      const reply = deferred<string>();
      host.script({ call: "ProbedTool", args: { word: "PrivateArgument" } }, () => reply.promise);
      await say(session, "Work on it.");
      await arrival(session, "ProbedTool");
      reply.resolve("ReplyAfterProgress");
      await arrival(session, "ReplyAfterProgress");
      await session.until("an edit, for which send() must give the message's id,", () =>
        service.edits?.().some((text) => text.includes("ProbedTool")),
      );
      assert(sentWith(session, "ProbedTool").length === 1, "the progress took several messages");
      assert(sentWith(session, "PrivateArgument").length === 0, "a tool's arguments were shown");
    },
  },
};

/** The text of the turn that `act` leads to. */
async function turnFor(session: Session, reply: string, act: () => unknown): Promise<string> {
  const turns = session.host.turns.length;
  session.host.script(reply);
  await act();
  await arrival(session, reply);
  return session.host.turns[turns]?.text ?? "";
}
