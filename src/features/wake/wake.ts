import { randomUUID } from "node:crypto";
import type { EventInfo } from "../../core/extension/events.js";
import type { Extension } from "../../core/extension/extension.js";
import { rootOf } from "../../core/person/conversation.js";
import type { Address } from "../../core/person/person.js";
import { destinationOf, type Origin, obstacleAt } from "../../core/person/reach.js";
import { encodeWithin } from "../../core/protocol/encode.js";
import { ToolError } from "../../core/protocol/errors.js";
import { jsonBytes } from "../../core/protocol/json.js";
import { EVENT_BYTES, KIB } from "../../core/protocol/limits.js";
import { boolean, optional, optionsOf, refuse, word } from "../../core/protocol/shape.js";
import { describeThrown } from "../../core/util/thrown.js";
import { Spool } from "./spool.js";

const readOptions = optionsOf({
  data(value, place) {
    const { json, isCut, unread } = encodeWithin(value, EVENT_BYTES);
    if (isCut) throw tooLarge();
    return unread.length > 0 ? refuse(place, "JSON, with no promise, file or stream in it", value) : json;
  },
  // A service may give its ids as numbers.
  key: optional((value, place) => (typeof value === "number" ? String(value) : word(value, place))),
  conversation: optional(word),
  quiet: optional(boolean),
});

/** `agent.wake`, for code that stems from `origin`. */
export async function wake(extension: Extension, origin: Origin, text: unknown, options: object): Promise<void> {
  let event: EventInfo;
  try {
    event = { text: word(text, "agent.wake(): the text"), ...readOptions(options, "agent.wake()") };
  } catch (error) {
    throw new ToolError(describeThrown(error), { kind: "invalid_input" });
  }
  if (!extension.manifest.name)
    throw unavailable("works only in an extension that golem has started. From a script, use Client.send().");
  const causedAt = origin?.call && rootOf(origin.call).startDate;
  const to = await addressOf(extension, origin, event.conversation);
  storeEvent(extension, event, to, causedAt);
  if (origin?.call && ["cli", "mcp"].includes(origin.call.caller.origin))
    extension.log.info("the event is stored, and wakes the agent once a copy of this extension serves a host.");
}

/** An event waits for a channel, so an address that none could ever take is refused now. */
async function addressOf(extension: Extension, origin: Origin, conversation: string | undefined): Promise<Address> {
  let to = await destinationOf(extension, origin, { kind: "tell", conversation });
  if (to.findOut && (await obstacleAt(extension, to))) to = await to.findOut();
  if (conversation?.includes(":") === false && (await obstacleAt(extension, to)))
    throw unavailable(
      `needs the conversation of a chat, such as "telegram:1001", and ${JSON.stringify(conversation)} is none. Leave it out for the owner's.`,
    );
  if (!to.calling && to.callers?.length !== 0 && (await obstacleAt(extension, to))?.doubt === "user")
    throw unavailable("cannot tell which of a chat's users this is for. Pass it the conversation.");
  return to;
}

export function storeEvent(extension: Extension, given: EventInfo, to: Address, causedAt?: number): void {
  const { manifest, secrets, state, events } = extension;
  const { key, quiet } = given;
  const text = secrets.redactData(given.text);
  const data = secrets.redactJson(given.data);
  const event = { id: randomUUID(), source: manifest.name, text, data, quiet, at: Date.now(), causedAt };
  if (jsonBytes(event) > EVENT_BYTES) throw tooLarge();
  const callers = to.callers?.map(({ id, channel }) => ({ id, channel }));
  if (new Spool(state).add(event, { given: to.given, calling: to.calling, callers }, key))
    events.emit("event-stored", { text, data, key, quiet, conversation: to.given ?? to.calling });
}

function tooLarge(): ToolError {
  const fix = "Save the rest to a file, and give the agent its path.";
  return new ToolError(`agent.wake() takes ${EVENT_BYTES / KIB} KiB of text and data. ${fix}`, {
    kind: "invalid_input",
  });
}

function unavailable(problem: string): ToolError {
  return new ToolError(`agent.wake() ${problem}`, { kind: "unavailable" });
}
