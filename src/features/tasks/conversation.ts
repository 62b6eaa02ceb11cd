import { saveAndShorten } from "../../core/call/results/shorten.js";
import type { Found } from "../../core/extension/events.js";
import type { Extension } from "../../core/extension/extension.js";
import { conversationsInTurn, isOpen, owns, turnIn } from "../../core/person/conversation.js";
import type { Address } from "../../core/person/person.js";
import { ENDED_TASK_MS, EVENT_BYTES, TELL_MS } from "../../core/protocol/limits.js";
import type { Conversation } from "../../core/protocol/wire.js";
import { Backoff } from "../../core/util/backoff.js";
import { describeThrown } from "../../core/util/thrown.js";
import { pause } from "../../core/util/waiting.js";
import { endsMidTurn, savedConversation } from "../../host/client/saved-turns.js";
import { storeEvent } from "../wake/wake.js";
import type { Task } from "./task.js";
import { reportOf, startMark, tellsOfEnd } from "./words.js";

// A task and the conversation that called it: finding that, and telling it how the task ended.

const RETRY = { first: 20, longest: 5000 };
/** How many of the host's calls may come after a task's own in its round, which is saved only once they have ended. */
const CALLS_IN_ROUND = 5;
/** JSON may write one byte as six. */
const RESULT_BYTES = Math.floor(EVENT_BYTES / 7);

/** Narrows a task's callers to the one whose saved messages have its id. The others leave their turns without it. */
export async function findCaller(extension: Extension, task: Task, stop: AbortSignal): Promise<void> {
  const { client, limits, log } = extension;
  const { record } = task;
  const deadline = Date.now() + CALLS_IN_ROUND * limits.hostCall;
  let candidates = record.callers;
  for (const backoff = new Backoff(RETRY); isOpen(record.callers) && candidates?.length !== 0; ) {
    try {
      const left: Found[] = [];
      for (const candidate of candidates ?? (await conversationsInTurn(extension, record.startedAt))) {
        const saved = await savedConversation(client, candidate.id);
        const at =
          saved?.messages.findLastIndex(
            ({ role, content }) => role === "tool" && content.startsWith(startMark(record)),
          ) ?? -1;
        if (saved && at !== -1) {
          record.callers = [turnIn(saved, at)];
          return task.save();
        }
        if (saved && endsMidTurn(saved) && turnIn(saved).turnAt === candidate.turnAt) left.push(candidate);
      }
      candidates = left;
    } catch (error) {
      log.debug(`cannot tell which conversation task ${record.id} belongs to: ${describeThrown(error)}`);
    }
    await pause(backoff.delayAfter(0), stop);
    if (stop.aborted || Date.now() > deadline) return;
  }
}

/** Wakes the agent with how a task ended, unless its conversation learns that first. False when `stop` came before either. */
export async function report(extension: Extension, task: Task, stop: AbortSignal): Promise<boolean> {
  const { record } = task;
  await task.found;
  for (const backoff = new Backoff(RETRY); !stop.aborted; await pause(backoff.delayAfter(0), stop)) {
    try {
      if (await tryToReport(extension, task)) return true;
    } catch (error) {
      extension.log.debug(`task ${record.id} is not reported yet: ${describeThrown(error)}`);
    }
    if (Date.now() - (record.endedAt ?? 0) < ENDED_TASK_MS) continue;
    extension.log.warn(
      `task ${record.id} (${record.tool}) is forgotten: for a week, nobody has collected it or could be told of it.`,
    );
    return true;
  }
  return false;
}

async function tryToReport(extension: Extension, task: Task): Promise<boolean> {
  const { callers, id, text, startedAt, endedAt = 0 } = task.record;
  const to = { calling: callerOf(task)?.id, callers };
  const isReachable = await canWake(extension, to);
  if (!isReachable && !task.wasGiven) return false;
  const saved = await savedCaller(extension, task);
  if (isKnownIn(saved, task)) return true;
  // The event could not run before that turn has ended, and the model may yet collect the task in it.
  const mayCollect = saved && endsMidTurn(saved) && Date.now() - endedAt < extension.limits.hostCall;
  if (!isReachable || mayCollect) return false;
  const data = text && Buffer.byteLength(text) > RESULT_BYTES ? saveAndShorten(extension, text, RESULT_BYTES) : text;
  storeEvent(extension, { text: reportOf(task.record), data, key: `task ${id}` }, to, startedAt);
  task.wasReported = true;
  return true;
}

export function canWake({ person }: Extension, to: Address): Promise<boolean> {
  return person.inboxFor(to, AbortSignal.timeout(TELL_MS)).then(
    () => true,
    () => false,
  );
}

/** Whether the model that made the call has been told how it ended. */
export async function isKnown(extension: Extension, task: Task): Promise<boolean> {
  if (task.wasReported && !chatOf(task)) return true;
  return isKnownIn(await savedCaller(extension, task).catch(() => undefined), task);
}

/** For a chat only what is saved counts: the answer may have gone to another person's turn, or died with the host. */
function isKnownIn(saved: Conversation | undefined, task: Task): boolean {
  if (task.wasGiven && !chatOf(task)) return true;
  return (
    saved?.messages.some(({ role, content }) => role !== "assistant" && tellsOfEnd(content, task.record.id)) ?? false
  );
}

async function savedCaller({ client }: Extension, task: Task): Promise<Conversation | undefined> {
  const caller = callerOf(task);
  return caller && savedConversation(client, caller.id);
}

function callerOf({ record: { callers } }: Task): Found | undefined {
  return callers?.length === 1 ? callers[0] : undefined;
}

/** The id of the conversation that called, if that is known and is a chat's. */
export function chatOf(task: Task): string | undefined {
  const caller = callerOf(task);
  return caller && owns(caller, caller.id) ? caller.id : undefined;
}
