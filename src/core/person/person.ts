import type { CallInfo } from "../extension/events.js";
import { brand, ToolError } from "../protocol/errors.js";
import type { UserMessage } from "../protocol/user.js";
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
  signal: AbortSignal;
}

export interface Found {
  id: string;
  channel: string;
}

/** Where a message is meant to go. */
export interface Destination {
  /** The call that is running, if any. */
  call: CallInfo | undefined;
  /** The conversation that the author named. Nothing else will do then. */
  given?: string;
  /** The conversations that the message may stem from. It is `undefined` when any may be the one. */
  callers: Found[] | undefined;
  /** The message is for the owner's private chat, whichever conversation made the call. */
  isForOwner?: boolean;
}

/** Delivers a message and gives the answer, or throws. A question ends with no answer if `signal` aborts. */
export type Route = (message: UserMessage, signal: AbortSignal) => Promise<string | undefined>;

/** The one port to the person whom the agent works for. */
export interface Person {
  /** Gives the reason for a denial, or nothing if the call is approved. */
  approve(approval: Approval): Promise<string | undefined>;
  /** Finds the way to the person, or throws `NobodyThere`. */
  routeTo(destination: Destination, signal: AbortSignal): Promise<Route>;
}

/** There is no way to the person at all. */
export class NobodyThere extends ToolError {
  constructor(reason: string) {
    super(`cannot reach the user: ${reason}`, { kind: "unavailable" });
  }
}
brand(NobodyThere, "NobodyThere");

/** An approval as it is shown, with secrets hidden and misleading characters spelt out. */
export interface ApprovalPrompt {
  tool: string;
  args: string;
  hints: string;
}

/** The person at hand: at a terminal, in the inspector, or played by a test. `call` is the path of the running call. */
export interface LocalPerson {
  /** Asked before any chat. It gives `undefined` when nobody can be asked here. */
  approve?(prompt: ApprovalPrompt, signal: AbortSignal, call?: string): Promise<boolean | undefined>;
  /** Whether a chat channel is meant to run, even if none does just now. Messages then wait for it. */
  expectsChat?(signal: AbortSignal): Promise<boolean | undefined>;
  /** Takes the messages while no chat channel runs. */
  deliver(message: UserMessage, signal: AbortSignal, call?: string): Promise<string | undefined>;
  /** Told of a message that a chat channel took, and of the answer. */
  witness?(message: UserMessage, answer: string | undefined, call?: string): unknown;
}
