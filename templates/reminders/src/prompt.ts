import { Client, GolemError } from "golem-agent-sdk";
import { type Reminder, update } from "./store.js";
import { show } from "./times.js";

const OWN_CONVERSATION = { id: "reminders", channel: "reminders" };
const LOST = "Golem was stopped before it finished this, and may have done part of it.";
/** A conversation that was left in a turn for longer is taken to have died with the host. */
const SILENT_TURN_MS = 30 * 60_000;

type Run = NonNullable<Reminder["run"]>;

/** Runs the prompt that is due, once, from whatever step an earlier process reached. It throws while it has to wait. */
export async function replyTo(reminder: Reminder, signal: AbortSignal): Promise<string> {
  if (reminder.run?.reply !== undefined) return reminder.run.reply;
  const client = Client.fromEnv();
  const run = reminder.run ?? (await post(client, reminder, signal));
  const reply = (await follow(client, run, signal)) ?? (await findReply(client, reminder, run));
  if (reply === undefined) return replyTo(Object.assign(reminder, { run: undefined }), signal);
  run.reply = reply.trim() || "The agent finished without a reply.";
  update(reminder);
  return run.reply;
}

async function post(client: Client, reminder: Reminder, signal: AbortSignal): Promise<Run> {
  const { id, channel } = reminder.conversation ?? OWN_CONVERSATION;
  const due = show(reminder.due, reminder.timeZone);
  const heading = `[Reminder ${reminder.id}, due ${due}. Do this now; your reply is sent to the user.]`;
  const run: Run = { text: `${heading}\n${reminder.text}` };
  await client.waitReady({ signal });
  signal.throwIfAborted();
  reminder.run = run;
  update(reminder);
  try {
    run.turn = await client.postTurn(id, channel, run.text);
    return run;
  } catch (error) {
    // Only a refusal shows for sure that the host has no such turn.
    if (error instanceof GolemError && error.status) reminder.run = undefined;
    throw error;
  } finally {
    update(reminder);
  }
}

/** `undefined` when the turn's id was never learnt, or the host has forgotten it. */
async function follow(client: Client, { turn }: Run, signal: AbortSignal): Promise<string | undefined> {
  if (!turn) return undefined;
  try {
    for await (const event of client.streamTurn(turn, { signal })) if (event.type === "done") return event.text;
  } catch (error) {
    if (!(error instanceof GolemError)) throw error;
    if (error.status === 404) return undefined;
    // With a status or a cause, it is the request that failed, and not the turn.
    if (error.status || error.cause) throw error;
    return `That failed: ${error.message}`;
  }
}

/** Looks for the turn in its conversation. `undefined` when it never reached the host, and so can be posted again. */
async function findReply(client: Client, reminder: Reminder, { text, turn }: Run): Promise<string | undefined> {
  const { id } = reminder.conversation ?? OWN_CONVERSATION;
  const { messages, updated_at } = await client.conversation(id).catch((error) => {
    if (error instanceof GolemError && error.status === 404) return { messages: [], updated_at: "" };
    throw error;
  });
  const start = messages.findLastIndex(({ role, content }) => role === "user" && content.trim() === text.trim());
  const end = messages.slice(start + 1).find(({ role, tool_calls }) => role !== "tool" && !tool_calls?.length);
  if (start >= 0 && end) return end.role === "assistant" ? end.content : LOST;
  if (turn) return LOST;
  const isBusy = messages.at(-1)?.role !== "assistant" && Date.now() - Date.parse(updated_at) < SILENT_TURN_MS;
  if (isBusy) throw new Error("its turn may still be running");
  return start >= 0 ? LOST : undefined;
}
