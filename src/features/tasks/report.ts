import { attachedFileLine, savedFilesIn } from "../../core/call/results/parts.js";
import { shortenAgain } from "../../core/call/results/shorten.js";
import type { Extension } from "../../core/extension/extension.js";
import { isOpen, onlyOf, owns } from "../../core/person/conversation.js";
import type { Address } from "../../core/person/person.js";
import { obstacleAt } from "../../core/person/reach.js";
import { ENDED_TASK_MS, EVENT_BYTES, SHOWN_FILES } from "../../core/protocol/limits.js";
import type { Conversation } from "../../core/protocol/wire.js";
import { Backoff } from "../../core/util/backoff.js";
import { describeThrown } from "../../core/util/thrown.js";
import { pause } from "../../core/util/waiting.js";
import { endsMidTurn, savedConversation } from "../../host/client/saved-turns.js";
import { storeEvent } from "../wake/wake.js";
import { mayYetBeFound, RETRY } from "./caller.js";
import type { Task } from "./task.js";
import { reportOf, tellsOfEnd } from "./words.js";

// Telling the agent how a task ended.

const CHANNEL_START_MS = 60 * 60_000;
/** JSON may write one byte as six. */
const DATA_BYTES = Math.floor(EVENT_BYTES / 7);

/** Wakes the agent with how a task ended, unless its conversation learns that first. False when `stop` came before either. */
export async function report(extension: Extension, task: Task, stop: AbortSignal): Promise<boolean> {
  const { record } = task;
  await task.found;
  // After a long time in which nothing ran, a chat channel may start later than this extension.
  const deadline = Math.max((record.endedAt ?? 0) + ENDED_TASK_MS, Date.now() + CHANNEL_START_MS);
  for (const backoff = new Backoff(RETRY); !stop.aborted; await pause(backoff.delayAfter(0), stop)) {
    try {
      if (await tryToReport(extension, task)) return true;
    } catch (error) {
      extension.log.debug(`task ${record.id} is not reported yet: ${describeThrown(error)}`);
    }
    if (Date.now() < deadline) continue;
    extension.log.warn(
      `task ${record.id} (${record.tool}) is forgotten: for a week, nobody has collected it or could be told of it.`,
    );
    return true;
  }
  return false;
}

async function tryToReport(extension: Extension, task: Task): Promise<boolean> {
  const { record } = task;
  const obstacle = await obstacleAt(extension, addressOf(task));
  if (obstacle?.doubt && isOpen(record.callers) && ((await mayYetBeFound(extension, task)) || !isOpen(record.callers)))
    return false;
  // An event that may be any user's is stored all the same, and the owner is then told that it is withheld.
  const mustWait = obstacle !== undefined && obstacle.doubt !== "user";
  if (mustWait && !task.wasGiven) return false;
  const saved = await savedCaller(extension, task);
  if (isKnownIn(saved, task)) return true;
  // The event could not run before that turn has ended, and the model may yet collect the task in it.
  const mayCollect = saved && endsMidTurn(saved) && Date.now() - (record.endedAt ?? 0) < extension.limits.hostCall;
  if (mustWait || mayCollect) return false;
  const { id, text, startedAt } = record;
  const data = text && Buffer.byteLength(text) > DATA_BYTES ? shortenAgain(extension, text, DATA_BYTES) : text;
  // An event's data may come from anybody, so a provider shows only the files that its text names.
  const files = savedFilesIn(text ?? "")
    .slice(0, SHOWN_FILES)
    .map(({ path }) => attachedFileLine(path));
  storeEvent(
    extension,
    { text: [reportOf(record), ...files].join("\n"), data, key: `task ${id}` },
    addressOf(task),
    startedAt,
  );
  task.wasReported = true;
  return true;
}

export async function canWake(extension: Extension): Promise<boolean> {
  return !(await obstacleAt(extension, { callers: [] }));
}

/** Whether the model that made the call has been told how it ended. */
export async function isKnown(extension: Extension, task: Task): Promise<boolean> {
  if (task.wasReported && !isOfChat(task)) return true;
  return isKnownIn(await savedCaller(extension, task).catch(() => undefined), task);
}

/** For a chat only what is saved counts: the answer may have gone to another conversation, or died with the host. */
function isKnownIn(saved: Conversation | undefined, task: Task): boolean {
  if (task.wasGiven && !isOfChat(task)) return true;
  return (
    saved?.messages.some(({ role, content }) => role !== "assistant" && tellsOfEnd(content, task.record.id)) ?? false
  );
}

async function savedCaller({ client }: Extension, { record }: Task): Promise<Conversation | undefined> {
  const caller = onlyOf(record.callers);
  return caller && savedConversation(client, caller.id);
}

function addressOf({ record: { callers } }: Task): Address {
  return { calling: onlyOf(callers)?.id, callers };
}

function isOfChat({ record }: Task): boolean {
  const caller = onlyOf(record.callers);
  return caller !== undefined && owns(caller, caller.id);
}
