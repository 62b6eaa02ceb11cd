import { randomUUID } from "node:crypto";
import { onStart, onStop, type ToolContext, ToolError, tool, user } from "golem-agent-sdk";
import { Scheduler } from "./scheduler.js";
import { count, type Reminder, readAll, remove, save } from "./store.js";
import { checkedZone, firstDue, show } from "./times.js";

const MOST_REMINDERS = 500;

const scheduler = new Scheduler();
let ownZone: string;

onStart(() => {
  try {
    ownZone = checkedZone(process.env.REMINDERS_TIME_ZONE?.trim() || undefined);
  } catch (error) {
    throw new Error(`REMINDERS_TIME_ZONE: ${(error as Error).message}`);
  }
});

// A copy with no host, as under `golem mcp`, could deliver nothing, and would keep the others from doing so.
if (process.env.GOLEM_URL || process.env.GOLEM_TOKEN) onStart(startDelivering, { exclusive: true });

function startDelivering(): void {
  void scheduler.run();
  onStop(() => scheduler.stop());
}

interface NewReminder {
  /** What to tell the user. With isPrompt, what you are to do then. @minLength 1 @maxLength 4000 */
  text: string;
  /** Once, this long from now. @exclusiveMinimum 0 @maximum 5256000 */
  inMinutes?: number;
  /** Once, at "09:00" (the next time that it comes) or at "2027-06-01T09:00". */
  at?: string;
  /** Again and again, in five cron fields: "0 9 * * mon-fri". */
  cron?: string;
  /** For at and cron, such as Europe/Lisbon. Leave it out for the user's own. */
  timeZone?: string;
  /** Run the text as a prompt when it is due, and send your reply in its place. */
  isPrompt?: boolean;
}

/** Remind the user later, or schedule a task for yourself. Give exactly one of inMinutes, at and cron. */
export async function setReminder(
  { text, inMinutes, at, cron, timeZone: zone, isPrompt = false }: NewReminder,
  context: ToolContext,
): Promise<string> {
  // Models send an empty text for what they mean to leave out.
  const when = { inMinutes, at: at?.trim() || undefined, cron: cron?.trim() || undefined };
  const timeZone = checkedZone(zone?.trim() || ownZone);
  const due = firstDue(when, timeZone).toISOString();
  if (count() >= MOST_REMINDERS) {
    throw new ToolError(`there are ${MOST_REMINDERS} reminders already. Cancel one first.`);
  }
  const { conversation, note } = await destinationOf(await context.conversation());
  const id = `r${randomUUID().slice(0, 8)}`;
  save({ id, text, isPrompt, due, timeZone, cron: when.cron, conversation });
  scheduler.wake();
  return `Reminder ${id} is ${when.cron ? "first " : ""}due ${show(due, timeZone)}. ${note}`;
}

/** List the reminders that are set, and tell the time. */
export const listReminders = tool({
  readOnly: true,
  run(): string {
    const { reminders, problems } = readAll();
    const lines = reminders.length > 0 ? reminders.map(describe) : ["No reminder is set."];
    return [`It is ${show(new Date(), ownZone)}.`, ...lines, ...problems].join("\n");
  },
});

/**
 * Cancel a reminder.
 * @param id The reminder's id, from listReminders.
 */
export function cancelReminder(id: string): string {
  const reminder = readAll().reminders.find((found) => found.id === id);
  if (!reminder) throw new ToolError(`there is no reminder ${JSON.stringify(id)}. Find its id with listReminders.`);
  remove(reminder);
  scheduler.cancel(reminder);
  return `Cancelled reminder ${id}.`;
}

export const tools = [setReminder, listReminders, cancelReminder];

async function destinationOf(
  caller: Reminder["conversation"],
): Promise<{ conversation?: typeof caller; note: string }> {
  if (caller && (await user.canReach(caller)))
    return { conversation: caller, note: "It will come in this conversation." };
  if (!(await user.canReach())) {
    if (!caller) throw new ToolError("no reminder was set, since it is not known where to deliver it. Try again.");
    if (caller.id.startsWith(`${caller.channel}:`))
      return { conversation: caller, note: "It will come in this conversation, once its chat channel is running." };
    return {
      note: "No chat channel is running. It will go to the owner's private chat once one is; tell the user so.",
    };
  }
  const why = caller ? "no chat channel delivers to this conversation" : "it is not known which conversation this is";
  return { note: `It will go to the owner's private chat, since ${why}.` };
}

function describe(reminder: Reminder): string {
  const { id, text, isPrompt, due, timeZone, cron, conversation } = reminder;
  const failure = scheduler.failureOf(reminder);
  const facts = [
    `due ${show(due, timeZone)}`,
    cron && `repeats "${cron}"`,
    `goes to ${conversation?.id ?? "the owner"}`,
    failure && `not delivered yet (${failure})`,
  ];
  return `${id}: ${isPrompt ? "prompt " : ""}${JSON.stringify(text)}, ${facts.filter(Boolean).join(", ")}`;
}
