import type { Readable, Writable } from "node:stream";
import { currentActivity } from "../extension/activity.js";
import type { CallInfo, Carrier, FindCallers, Outcome, Progress } from "../extension/events.js";
import type { Extension } from "../extension/extension.js";
import type { Activity } from "../extension/shared.js";
import type { ToolError } from "../protocol/errors.js";
import { BLOCKING_MS } from "../protocol/limits.js";
import { isToolName, TOOL_NAME_LENGTH } from "../protocol/names.js";
import type { Caller } from "../protocol/wire.js";
import { now } from "../util/clock.js";
import { shorten } from "../util/text.js";
import type { PausableTimer } from "../util/time-limit.js";
import type { Cancellation } from "./cancellation.js";
import type { Ticket } from "./lock.js";
import type { Part } from "./results/parts.js";
import type { ResolvedTool, ToolLookup } from "./tool.js";
import type { Arguments, ToolCall } from "./types.js";

/** What a caller brings to a call besides its arguments. */
export interface CallRequest {
  caller: Caller;
  cancellation: Cancellation;
  /** The running call that makes this one. */
  parent?: Call;
  /** The path of the call that makes this one, if that runs in another process. */
  remoteParent?: string;
  carrier?: Carrier;
  findCallers?: FindCallers;
  /** The parent's claim on the lock, which this call must not wait for. */
  parentTicket?: Ticket;
  stdin?: Readable;
  stdout?: Writable;
  stderr?: Writable;
  /** Asks for the text that a model reads. Outputs that have no stream become labelled parts of it. */
  wantsText?: boolean;
  /** The caller takes images and files beside the text, as an MCP client does. */
  takesFiles?: boolean;
  /** The caller is code in another process, to which the value travels as JSON. */
  isRemote?: boolean;
}

/** Running code of a tool, as seen by the calls that it makes. */
export interface CallScope extends Activity {
  readonly extension: Extension;
  readonly call: Call;
  readonly cancellation: Cancellation;
  readonly ticket: Ticket | undefined;
  /** What a program that it runs has printed so far, for the message if its time runs out. */
  outputSoFar?: () => string;
  /** What a model is to be shown in place of the value that the tool returns. */
  shown?: Part[];
}

/** What travels down the steps. It is not part of the call, because middleware may send several at once. */
export interface Attempt {
  args: Arguments;
  meta: Record<string, unknown>;
  /** The arguments before validation. */
  input?: Arguments;
  /** Limits the tool's hooks and middleware, if it has any. */
  hookTimer?: PausableTimer;
}

/** What travels back up the steps. */
export interface Result {
  value: unknown;
  /** What the tool wants a model to be shown in place of `value`. */
  shown?: Part[];
  /** What a model reads, if the caller wanted that. */
  text?: string;
  /** For a caller that takes files: what to show in place of `text`, when that is more than one text. */
  parts?: Part[];
  /** `value` is over the tool's `maxResult`, so `text` is only its start. */
  isShortened?: boolean;
  /** The last line of `text`, where that is about a response and no part of its body. */
  note?: string;
}

/** One stage of a call. It may throw or reject. One that has nothing to do returns `next(attempt)`, at no cost. */
export type Step = (call: Call, attempt: Attempt, next: (attempt: Attempt) => Promise<Result>) => Promise<Result>;

let lastId = 0;

/** One call of a tool, from any caller. It is the scope of the tool's hooks; each run of the tool has one of its own. */
export class Call implements CallInfo, CallScope {
  readonly id = ++lastId;
  readonly startedAt = now();
  readonly startDate = Date.now();
  readonly extension: Extension;
  readonly tools: ToolLookup;
  readonly name: string;
  readonly args: unknown;
  readonly caller: Caller;
  readonly cancellation: Cancellation;
  readonly parent: Call | undefined;
  readonly remoteParent: string | undefined;
  readonly carrier: Carrier | undefined;
  readonly ticket: Ticket | undefined;
  readonly wantsText: boolean;
  readonly takesFiles: boolean;
  readonly isRemote: boolean;
  stdin: Readable | undefined;
  stdout: Writable | undefined;
  stderr: Writable | undefined;
  /** Set by the first step. */
  tool!: ResolvedTool;
  outcome: Outcome | undefined;
  findCallers: FindCallers | undefined;
  becomeTask: (() => Promise<void>) | undefined;
  waitsFor: "lock" | "approval" | undefined;
  openQuestions = 0;
  savedFiles: Set<string> | undefined;
  /** What a model must know beside the body of a response, such as that there is a next page. */
  responseNote: string | undefined;
  /** What the tool last reported. */
  progress: Progress | undefined;
  /** Whether the tool's function has been entered. */
  hasRun = false;
  /** What the calls that it made have failed with. */
  nestedFailures: WeakSet<ToolError> | undefined;

  constructor(tools: ToolLookup, name: string, args: unknown, request: CallRequest) {
    this.extension = tools.extension;
    this.tools = tools;
    const target = tools.targetOf?.(name, args);
    this.name = target ? target.name : name;
    this.args = target ? target.args : args;
    this.caller = request.caller;
    this.cancellation = request.cancellation;
    this.parent = request.parent;
    this.remoteParent = request.remoteParent;
    this.carrier = request.carrier;
    this.findCallers = request.findCallers;
    this.ticket = request.parentTicket;
    this.wantsText = request.wantsText ?? false;
    this.takesFiles = request.takesFiles ?? false;
    this.isRemote = request.isRemote ?? false;
    this.stdin = request.stdin;
    this.stdout = request.stdout;
    this.stderr = request.stderr;
  }

  get call(): Call {
    return this;
  }

  get label(): string {
    if (this.tool) return this.name;
    // Until the tool is found, the name is any text that a caller sent.
    const name = this.extension.secrets.redactData(this.name);
    return isToolName(name) ? name : JSON.stringify(shorten(name, TOOL_NAME_LENGTH));
  }

  get timeLimit(): number {
    return this.tool ? (this.tool.options.timeout ?? BLOCKING_MS) : 0;
  }

  get finished(): boolean {
    return this.outcome !== undefined;
  }

  /** The call as middleware, `permission` and `approve` see it. */
  view(attempt: Attempt): ToolCall {
    return new CallView(this, attempt);
  }

  noteNestedFailure(error: ToolError): void {
    this.nestedFailures ??= new WeakSet();
    this.nestedFailures.add(error);
  }

  /** Waits, and tells the subscribers for how long. */
  async waitFor(what: "lock" | "approval", waiting: Promise<unknown>): Promise<void> {
    const startedAt = now();
    this.waitsFor = what;
    try {
      await waiting;
    } finally {
      this.waitsFor = undefined;
      this.extension.events.emit("call-waited", this, what, now() - startedAt);
    }
  }
}

export function currentScope(): CallScope | undefined {
  const activity = currentActivity();
  return activity?.call ? (activity as CallScope) : undefined;
}

/** A call as middleware, permissions and approvers see it. Its signal is made only when it is read. */
class CallView implements ToolCall {
  readonly name: string;
  args: Arguments;
  meta: ToolCall["meta"];
  readonly caller: Caller;
  readonly #cancellation: Cancellation;

  constructor(call: Call, attempt: Attempt) {
    this.name = call.name;
    this.args = attempt.args;
    this.meta = attempt.meta;
    this.caller = call.caller;
    this.#cancellation = call.cancellation;
    // `{ ...call }` copies only an object's own members.
    Object.defineProperty(this, "signal", OWN_SIGNAL);
  }

  get signal(): AbortSignal {
    return this.#cancellation.signal;
  }
}

const OWN_SIGNAL = { ...Object.getOwnPropertyDescriptor(CallView.prototype, "signal"), enumerable: true };
