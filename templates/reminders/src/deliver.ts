import { agent, Client, GolemError, user } from "golem-agent-sdk";
import { prepareUpdate, type Reminder, remove } from "./store.js";
import { nextOf, show } from "./times.js";

const LATE_MS = 60_000;
/** A long text goes in many pieces. */
const TELL_MS = 10 * 60_000;
const LONGEST_REPLY = 50_000;
/** A conversation that was left in a turn for longer is taken to have died with the host. */
const SILENT_TURN_MS = 30 * 60_000;

/** Sends a reminder that is due, or wakes the agent with it, and then moves it on. It throws while it has to wait. */
export async function deliver(reminder: Reminder, signal: AbortSignal): Promise<void> {
  const { id, text, isPrompt, due, timeZone, cron, conversation, run } = reminder;
  // A prompt waits here too, where it can be cancelled, and where the times that one which repeats has missed are one.
  if (isPrompt && !(await user.canReach(conversation)))
    throw new Error("no chat channel that can deliver it is running");
  const when = show(due, timeZone);
  const heading = Date.now() - Date.parse(due) > LATE_MS ? `Late reminder, due ${when}:\n\n` : "Reminder: ";
  const message = isPrompt ? run && (run.reply ?? (await replyOfEarlierRun(reminder, run))) : text;
  const next = cron && nextOf(cron, timeZone);
  // It is written first, so that on a full disk nothing is sent that could not be marked as sent.
  const moveOn = next
    ? prepareUpdate({ ...reminder, due: next.toISOString(), run: undefined })
    : () => remove(reminder);
  // With its key, a prompt runs once even if a kill comes before `moveOn`.
  if (message === undefined)
    await agent.wake(`Reminder ${id}, due ${when}. Do this now:\n${text}`, { conversation, key: `${id} ${due}` });
  else
    await user.tell(heading + message.slice(0, LONGEST_REPLY).replace(/\p{Cs}$/u, ""), {
      conversation,
      timeout: TELL_MS,
      signal,
    });
  moveOn();
}

/** What came of a prompt that an earlier version had begun. `undefined` when it never reached the agent. */
async function replyOfEarlierRun(
  { conversation }: Reminder,
  { text, turn }: NonNullable<Reminder["run"]>,
): Promise<string | undefined> {
  const { messages, updated_at } = await Client.fromEnv()
    .conversation(conversation?.id ?? "reminders")
    .catch((error) =>
      error instanceof GolemError && error.status === 404 ? { messages: [], updated_at: "" } : Promise.reject(error),
    );
  const start = messages.findLastIndex(({ role, content }) => role === "user" && content.trim() === text.trim());
  const end = messages.slice(start + 1).find(({ role, tool_calls }) => role !== "tool" && !tool_calls?.length);
  if (start >= 0 && end?.role === "assistant") return end.content.trim() || "The agent finished without a reply.";
  if (messages.at(-1)?.role !== "assistant" && Date.now() - Date.parse(updated_at) < SILENT_TURN_MS)
    throw new Error("its turn may still be running");
  return start >= 0 || turn ? "Golem was stopped before it finished this, and may have done part of it." : undefined;
}
