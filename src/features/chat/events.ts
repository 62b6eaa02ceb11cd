import { isObject, jsonBytes } from "../../core/protocol/json.js";
import { EVENT_BYTES, WAKE_CHAIN } from "../../core/protocol/limits.js";
import { withoutThinking } from "../../core/protocol/thinking.js";
import type { UserMessage } from "../../core/protocol/user.js";
import { type AgentEvent, type EventBatch, NO_REPLY, noteOf, turnTextOf, withNotes } from "../../core/protocol/wake.js";
import { shorten } from "../../core/util/text.js";
import { escapeMarkdown } from "./markdown.js";
import { type ChatState, type Pending, remember } from "./store.js";

const REMEMBERED = 200;
const NOTES_IN_TURN = 20;
const NAMED = 5;
const NAMED_LENGTH = 150;
const ENDING_LENGTH = 1000;
const SAYS_NOTHING = new RegExp(`^[\\s\\p{P}\`]*${NO_REPLY}[\\s\\p{P}\`]*$`, "iu");

/** How a turn ended. One that `isLost` died with the host. `endings` tell of the tasks that it had collected. */
export type TurnOutcome = ({ reply: string } | { error: string } | { isLost: true }) & { endings?: string[] };

interface Parts {
  state: Pick<ChatState, "inbox" | "taken" | "told">;
  add(message: Pending): void;
  save(): void;
  /** Gives a stored message its turn, after those before it in its chat. */
  answer(message: Pending): void;
  /** Sends Markdown about a stored message to its chat. */
  tell(message: Pending, markdown: string): void;
  /** In milliseconds. */
  loopNotice: number;
}

/** A turn that events began. Its `chain` counts the turns before it, each of which woke the next. */
interface EventTurn {
  from: number;
  to: number;
  chain: number;
}

/** All that reaches the agent in a chat and that no person wrote: events, and what tools have told the person. */
export class Events {
  readonly #parts: Parts;
  readonly #turns: EventTurn[] = [];
  readonly #chains = new WeakMap<Pending, number>();
  /** By chat, the events that are held back as a loop. */
  readonly #held = new Map<string, { message: Pending; notice: NodeJS.Timeout }>();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** Stores a batch. A chat has room for one turn's worth beside the running turn, and the rest waits with its sender. */
  take(chat: string, { line, events }: EventBatch): void {
    const { state, add, save, answer } = this.#parts;
    const earlier = new Set(state.taken.find((batch) => batch.line === line)?.ids);
    const fresh = events.filter(({ id }) => !earlier.has(id));
    if (fresh.length === 0) return;
    const chain = Math.min(...fresh.map((event) => this.#chainOf(event)));
    if (chain < WAKE_CHAIN) this.release(chat);
    const waiting = state.inbox.find(
      (message) => message.chat === chat && message.events && !message.text && !message.pieces,
    );
    const joined = [...(waiting?.events ?? []), ...fresh];
    if (waiting && jsonBytes(joined) > EVENT_BYTES) throw new Error("the chat is busy with earlier events");

    const message: Pending = waiting ?? { chat, sender: "", text: "" };
    message.events = joined;
    if (!waiting) add(message);
    state.taken = state.taken.filter((batch) => batch.line !== line);
    remember(state.taken, { line, ids: events.map(({ id }) => id) }, REMEMBERED);
    save();
    this.#chains.set(message, Math.min(chain, waiting ? (this.#chains.get(waiting) ?? 0) : chain));
    if (waiting) return;
    if (chain < WAKE_CHAIN) answer(message);
    else this.#hold(message);
  }

  /** Lets held events run, since a person has written or an event has come that no turn caused. */
  release(chat: string): void {
    const { message, notice } = this.#held.get(chat) ?? {};
    if (!message) return;
    clearTimeout(notice);
    this.#held.delete(chat);
    this.#chains.set(message, 0);
    this.#parts.answer(message);
  }

  /** Keeps what `user.tell` has sent for the chat's next turn. The caller saves the store. */
  noteTold(chat: string, { text, files = [] }: Pick<UserMessage, "text" | "files">): void {
    const { told } = this.#parts.state;
    const isOfChat = (one: { chat: string }): boolean => one.chat === chat;
    if (told.filter(isOfChat).length >= NOTES_IN_TURN) told.splice(told.findIndex(isOfChat), 1);
    remember(
      told,
      { chat, note: noteOf([...files.map(({ path }) => `(sent the file ${path})`), text].join("\n")) },
      REMEMBERED,
    );
  }

  /** Settles a message's text just before it is posted. The caller saves the store. */
  seal(message: Pending): void {
    const { state } = this.#parts;
    const notes = state.told.filter(({ chat }) => chat === message.chat).map(({ note }) => note);
    state.told = state.told.filter(({ chat }) => chat !== message.chat);
    // The host would keep half a surrogate pair as another character, and the turn would not be found again.
    message.text = Buffer.from(withNotes(notes, message.text || turnTextOf(message.events ?? []))).toString();
  }

  /** Runs a message's turn, and gives the Markdown to send, which is empty when nothing needs saying. */
  async replyTo(message: Pending, run: () => Promise<TurnOutcome>): Promise<string> {
    const ended = await (message.events ? this.#timed(message, run) : run());
    // Not every provider removes a model's thinking.
    const outcome = "reply" in ended ? { ...ended, reply: withoutThinking(ended.reply) } : ended;
    const reply = message.events ? replyToEvents(message.events, outcome) : replyToPerson(outcome);
    const endings = (outcome.endings ?? []).map(
      (ending) => `Meanwhile, ${escapeMarkdown(shorten(ending, ENDING_LENGTH))}`,
    );
    return [message.preface, reply, ...endings].filter(Boolean).join("\n\n");
  }

  #timed(message: Pending, run: () => Promise<TurnOutcome>): Promise<TurnOutcome> {
    const turn = { from: Date.now(), to: Infinity, chain: this.#chains.get(message) ?? 0 };
    remember(this.#turns, turn, REMEMBERED);
    return run().finally(() => {
      turn.to = Date.now();
    });
  }

  /** Nothing says which turn caused an event, so any that ran at its time is taken to have. */
  #chainOf({ at, causedAt = at }: AgentEvent): number {
    return Math.max(
      0,
      ...this.#turns.filter(({ from, to }) => from <= causedAt && causedAt <= to).map(({ chain }) => chain + 1),
    );
  }

  /** A steady stream from outside looks like a loop too, but its next event ends the hold before anybody is told. */
  #hold(message: Pending): void {
    const { tell, loopNotice } = this.#parts;
    const notice = setTimeout(() => {
      const why = `The agent seems to have woken itself ${WAKE_CHAIN} times in a row, so this waits until you write to it:`;
      tell(message, `${why}\n\n${describe(message.events ?? [])}`);
    }, loopNotice).unref();
    this.#held.set(message.chat, { message, notice });
  }
}

export function isEventBatch(message: unknown): message is EventBatch {
  if (!isObject(message) || message.kind !== "wake") return false;
  const isEvent = (event: unknown): boolean =>
    isObject(event) &&
    [event.id, event.source, event.text].every((field) => typeof field === "string") &&
    !Number.isNaN(new Date(Number(event.at)).getTime());
  if (typeof message.line === "string" && Array.isArray(message.events) && message.events.every(isEvent)) return true;
  throw new Error("the events are malformed");
}

function replyToPerson(outcome: TurnOutcome): string {
  if ("reply" in outcome) return outcome.reply.trim() ? outcome.reply : "The agent finished without a reply.";
  if ("error" in outcome) return `That failed: ${escapeMarkdown(outcome.error)}`;
  return "Golem was stopped before it answered this, and may have done part of it. Send it again if you still want it.";
}

/** The person has not seen the events, so whatever is not the agent's reply names them. */
function replyToEvents(events: AgentEvent[], outcome: TurnOutcome): string {
  const about = (words: string): string => `${words}\n\n${describe(events)}`;
  if ("error" in outcome) return `${about("The agent failed to deal with this:")}\n\n${escapeMarkdown(outcome.error)}`;
  if ("isLost" in outcome)
    return about("Golem was stopped before the agent had dealt with this, and it may have done part of it:");
  if (outcome.reply.trim() && !SAYS_NOTHING.test(outcome.reply)) return outcome.reply;
  return events.every(({ quiet }) => quiet) ? "" : about("The agent finished without a reply to this:");
}

function describe(events: AgentEvent[]): string {
  const named = events.slice(0, NAMED).map(({ source, text, data }) => {
    const words = [text, data === undefined ? "" : JSON.stringify(data)].map((part) =>
      shorten(part.replace(/\s+/g, " "), NAMED_LENGTH),
    );
    return `- ${escapeMarkdown(`From ${source}: ${words.join(" ").trim()}`)}`;
  });
  return [...named, ...(events.length > NAMED ? [`- and ${events.length - NAMED} more`] : [])].join("\n");
}
