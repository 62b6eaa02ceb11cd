import type { CallInfo } from "../extension/events.js";
import { runningExtension } from "../extension/extension.js";
import type { Caller } from "../protocol/caller.js";
import { ToolError } from "../protocol/errors.js";
import { CALL_DEPTH } from "../protocol/limits.js";

export function directCaller(origin: Caller["origin"]): Caller {
  return Object.freeze({ origin, chain: Object.freeze([]) });
}

/** The caller of a call that is made by the running `parent`, or by code outside any tool. */
export function callerWithin(parent: CallInfo | undefined): Caller {
  if (!parent) return directCaller("code");
  const { origin, chain } = parent.caller;
  return { origin, chain: [...chain, { extension: runningExtension.name ?? "", tool: parent.name }] };
}

export function refuseEndlessChain({ chain }: Caller, tool: string): void {
  if (chain.length < CALL_DEPTH) return;
  const tail = [...chain.slice(-3).map((link) => link.tool ?? link.extension), tool].join(" → ");
  throw new ToolError(`stopped a chain of more than ${CALL_DEPTH} nested tool calls (… → ${tail})`, { kind: "denied" });
}
