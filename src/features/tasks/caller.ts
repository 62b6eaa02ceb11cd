import type { Call } from "../../core/call/call.js";
import type { Extension } from "../../core/extension/extension.js";
import { conversationsInTurn, isOpen, onlyOf, owns, possibleCallers, turnIn } from "../../core/person/conversation.js";
import { obstacleAt } from "../../core/person/reach.js";
import { firstConversationOf } from "../../core/protocol/user.js";
import type { Message } from "../../core/protocol/wire.js";
import { Backoff } from "../../core/util/backoff.js";
import { describeThrown } from "../../core/util/thrown.js";
import { pause } from "../../core/util/waiting.js";
import { endsMidTurn, isRecent, savedConversation } from "../../host/client/saved-turns.js";
import type { Task } from "./task.js";
import { startMark } from "./words.js";

// Which conversation a task belongs to.

/** The pauses between looks at a conversation. */
export const RETRY = { first: 20, longest: 5000 };
/** How many of the host's calls may come after a task's own in its round, which is saved only once they have ended. */
const CALLS_IN_ROUND = 5;

/** Waits until the round that called is saved with the task's id, or no conversation is left that may yet save it. */
export async function findCaller(extension: Extension, task: Task, stop: AbortSignal): Promise<void> {
  const deadline = Date.now() + CALLS_IN_ROUND * extension.limits.hostCall;
  for (
    const backoff = new Backoff(RETRY);
    !stop.aborted && Date.now() < deadline;
    await pause(backoff.delayAfter(0), stop)
  ) {
    try {
      if (!(await mayYetBeFound(extension, task))) return;
    } catch (error) {
      extension.log.debug(`cannot tell which conversation task ${task.record.id} belongs to: ${describeThrown(error)}`);
    }
  }
}

/** Narrows a task's callers to the one that has its id. Otherwise it says whether any of them is still in its turn. */
export async function mayYetBeFound(extension: Extension, task: Task): Promise<boolean> {
  const { record } = task;
  if (!isOpen(record.callers)) return false;
  const isNotice = ({ role, content }: Message): boolean => role === "tool" && content.startsWith(startMark(record));
  let isInTurn = false;
  for (const candidate of record.callers ?? (await conversationsInTurn(extension, record.startedAt))) {
    const saved = await savedConversation(extension.client, candidate.id);
    if (saved?.messages.some(isNotice)) {
      record.callers = [turnIn(saved, saved.messages.findIndex(isNotice))];
      task.save();
      return false;
    }
    isInTurn ||=
      saved !== undefined && endsMidTurn(saved) && isRecent(saved) && turnIn(saved).turnAt === candidate.turnAt;
  }
  return isInTurn;
}

/**
 * Whether a call about a task comes from the task's own conversation. `isOnePerson` when all the conversations that either
 * may stem from are the owner's, so that nothing can reach the wrong person.
 */
export async function relationOf(
  call: Call,
  { record }: Task,
): Promise<{ is: "same" | "other" | "unknown"; isOnePerson: boolean }> {
  const [asking, own] = [await possibleCallers(call.extension, call), record.callers];
  // A chat that has made a fresh start keeps its tasks.
  const chats = new Set(own?.map(({ id }) => firstConversationOf(id)));
  const overlaps = !asking || !own || asking.some(({ id }) => chats.has(firstConversationOf(id)));
  if (asking?.length === 0 || (overlaps && onlyOf(asking) && onlyOf(own))) return { is: "same", isOnePerson: true };
  const callers = asking && own && [...asking, ...own];
  const hasNoChat = callers?.every((one) => !owns(one, one.id)) ?? false;
  return {
    is: overlaps ? "unknown" : "other",
    isOnePerson: hasNoChat || !(await obstacleAt(call.extension, { callers })),
  };
}
