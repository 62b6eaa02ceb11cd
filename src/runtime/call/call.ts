import { AsyncLocalStorage } from "node:async_hooks";
import type { Readable, Writable } from "node:stream";
import { runningExtension } from "../extension/extension.js";
import { ToolError } from "../protocol/errors.js";
import { CALL_DEPTH } from "../protocol/limits.js";
import { processWide } from "../util/process-wide.js";
import type { Cancellation } from "./cancellation.js";
import type { Hold } from "./lock.js";
import type { Caller } from "./types.js";

/** What a caller brings to a call besides its arguments. */
export interface Invocation {
  caller: Caller;
  cancellation: Cancellation;
  /** The hold of the running tool that makes this call. */
  parentHold?: Hold;
  stdin?: Readable;
  stdout?: Writable;
  stderr?: Writable;
}

/** A running tool, as seen by the calls that it makes. */
export interface Frame {
  tool: string;
  caller: Caller;
  cancellation: Cancellation;
  hold: Hold | undefined;
  /** A timer that the tool left behind still sees its frame, but no longer acts for it. */
  finished: boolean;
}

const frames = processWide<{ storage?: AsyncLocalStorage<Frame> }>("frames", () => ({}));

/** Tracking slows every promise on Node 20, so it starts only in a process whose code can call tools. */
export function trackNestedCalls(): void {
  frames.storage ??= new AsyncLocalStorage();
}

export function inFrame<Value>(frame: Frame, work: () => Value): Value {
  return frames.storage ? frames.storage.run(frame, work) : work();
}

export function currentFrame(): Frame | undefined {
  const frame = frames.storage?.getStore();
  return frame?.finished ? undefined : frame;
}

export function directCaller(origin: Caller["origin"]): Caller {
  return Object.freeze({ origin, chain: Object.freeze([]) });
}

export function callerWithin(frame: Frame | undefined): Caller {
  if (!frame) return directCaller("code");
  const { origin, chain } = frame.caller;
  return { origin, chain: [...chain, { extension: runningExtension.name ?? "", tool: frame.tool }] };
}

export function refuseEndlessChain({ chain }: Caller, tool: string): void {
  if (chain.length < CALL_DEPTH) return;
  const tail = [...chain.slice(-3).map((link) => link.tool ?? link.extension), tool].join(" → ");
  throw new ToolError(`stopped a chain of more than ${CALL_DEPTH} nested tool calls (… → ${tail})`, { kind: "denied" });
}
