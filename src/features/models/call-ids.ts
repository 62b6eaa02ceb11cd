import { createHash, randomBytes } from "node:crypto";
import type { Message } from "../../core/protocol/wire.js";

/** Mistral takes no other. OpenAI refuses a long id, and Anthropic other characters and an id that comes twice. */
const PORTABLE = /^[A-Za-z\d]{9}$/;
const OWN = /^call_r[0-9a-f]{24}$/;

/** An id that no other conversation has, under which a reply's reasoning is kept. */
export function newOwnId(): string {
  return `call_r${randomBytes(12).toString("hex")}`;
}

export function isOwnId(id: string): boolean {
  return OWN.test(id);
}

/** The same id gives the same one in every round, so that prompt caches hold. */
export function portableId(id: string): string {
  if (PORTABLE.test(id)) return id;
  return createHash("sha256").update(id).digest("base64").replace(/\W/g, "").slice(0, 9);
}

/** Another server may have begun the conversation. Our own ids stay, for `withReasoning` to look up and replace. */
export function withPortableIds(messages: Message[]): Message[] {
  const used = new Set<string>();
  /** For each id of the latest round, what its calls have become that have no result yet. */
  const open = new Map<string, string[]>();
  function mend(id: string): string {
    let mended = isOwnId(id) ? id : portableId(id);
    while (used.has(mended)) mended = portableId(`${mended} ${used.size}`);
    used.add(mended);
    open.set(id, [...(open.get(id) ?? []), mended]);
    return mended;
  }
  return messages.map((message) => {
    if (message.role === "tool") {
      const id = message.tool_call_id ?? "";
      return { ...message, tool_call_id: open.get(id)?.shift() ?? portableId(id) };
    }
    open.clear();
    if (!message.tool_calls) return message;
    return { ...message, tool_calls: message.tool_calls.map((call) => ({ ...call, id: mend(call.id ?? "") })) };
  });
}
