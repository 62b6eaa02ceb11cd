import type { CallInfo, Found, Verdict } from "../extension/events.js";
import { brand, ToolError } from "../protocol/errors.js";
import type { Screen, UserMessage } from "../protocol/user.js";
import type { EventBatch } from "../protocol/wake.js";
import type { Hints } from "../protocol/wire.js";

/** A call that needs approval. */
export interface Approval {
  call: CallInfo;
  name: string;
  args: unknown;
  /** The arguments before the schema and `validate` made other values of them. */
  input?: unknown;
  /** The text of the tool's standard input, or its stream. */
  stdin?: unknown;
  hints?: Hints;
  /** What makes it need approval. */
  cause: Verdict["cause"];
  /** What an answer of "always" is kept under. It changes when the owner says anew that the tool must ask. */
  answerKey: string;
  signal: AbortSignal;
}

/** Whose conversation something belongs in, as far as that is known. An event keeps this on the disk. */
export interface Address {
  /** The conversation that the author named. Nothing else will do then. */
  given?: string;
  /** The conversation whose call is running, where only one can be. */
  calling?: string;
  /** The conversations that it may stem from. It is `undefined` when any may be the one. */
  callers: Pick<Found, "id" | "channel">[] | undefined;
}

/** Where a message is meant to go. */
export interface Destination extends Address {
  /** The call that is running, if any. */
  call: CallInfo | undefined;
  callers: Found[] | undefined;
  /** The message is for the owner's private chat, whichever conversation made the call. */
  isForOwner?: boolean;
  /** The message takes no answer. */
  isTell?: boolean;
  /** Makes the call a task, to learn which of several conversations made it. */
  findOut?(): Promise<Destination>;
}

/** The durable inbox of one chat. */
export interface EventInbox {
  /** The id of its channel, or "" where the person is at hand. */
  channel: string;
  /** Resolves once the events are stored there. After a failure they may be, so offer them again to the same channel. */
  take(batch: Pick<EventBatch, "line" | "events">): Promise<unknown>;
}

/**
 * Delivers a message and gives the answer, or throws. A question ends with no answer if `signal` aborts. A route may ask
 * `screen` about a text, where it has another use for one that is no answer.
 */
export type Route = (message: UserMessage, signal: AbortSignal, screen?: Screen) => Promise<string | undefined>;

/** The one port to the person whom the agent works for. */
export interface Person {
  /** Gives the reason for a denial, or nothing if the call is approved. */
  approve(approval: Approval): Promise<string | undefined>;
  /** Finds the way to the person, or throws `NobodyThere`. */
  routeTo(destination: Destination, signal: AbortSignal): Promise<Route>;
  /** Finds where events are taken just now, or throws `NobodyThere`. `channel` is the only one that will do. */
  inboxFor(address: Address, signal: AbortSignal, channel?: string): Promise<EventInbox>;
}

/** There is no way to the person at all. */
export class NobodyThere extends ToolError {
  /**
   * Set when there is a way to the owner, but somebody else may be meant. A `channel` that starts or is upgraded may yet
   * settle that, and no waiting will tell which `user` of a running one it is.
   */
  readonly doubt: "channel" | "user" | undefined;

  constructor(reason: string, doubt?: NobodyThere["doubt"]) {
    super(`cannot reach the user: ${reason}`, { kind: "unavailable" });
    this.doubt = doubt;
  }
}
brand(NobodyThere, "NobodyThere");

/** An approval as it is shown, with secrets hidden and misleading characters spelt out. */
export interface ApprovalPrompt {
  tool: string;
  args: string;
  hints: string;
  /** What began the turn that makes the call. It is absent for a call that no turn made. */
  turn?: string;
  /** An event, a forward or a quote may steer that turn, so an earlier "always" does not cover the call. */
  isFromOutside?: boolean;
}

/** The person at hand: at a terminal, in the inspector, or played by a test. `call` is the path of the running call. */
export interface LocalPerson {
  /** Asked before any chat. It gives `undefined` when nobody can be asked here. */
  approve?(prompt: ApprovalPrompt, signal: AbortSignal, call?: string): Promise<boolean | undefined>;
  /** Whether a chat channel is meant to run, even if none does just now. Messages then wait for it. */
  expectsChat?(signal: AbortSignal): Promise<boolean | undefined>;
  /** Takes the messages while no chat channel runs. */
  deliver(message: UserMessage, signal: AbortSignal, call?: string): Promise<string | undefined>;
  /** Takes the events while no chat channel runs. */
  takeEvents?(batch: EventBatch): unknown;
  /** Told of a message that a chat channel took, and of the answer. */
  witness?(message: UserMessage, answer: string | undefined, call?: string): unknown;
}
