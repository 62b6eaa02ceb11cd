import type { CallInfo } from "../extension/events.js";
import { ToolError } from "../protocol/errors.js";
import { CALL_DEPTH } from "../protocol/limits.js";
import type { Caller } from "../protocol/wire.js";
import type { Call } from "./call.js";

export function directCaller(origin: Caller["origin"]): Caller {
  return Object.freeze({ origin, chain: Object.freeze([]) });
}

/** The caller of a call that is made by the running `parent`, or by code outside any tool. */
export function callerWithin(parent: Call | undefined): Caller {
  if (!parent) return directCaller("code");
  const { origin, chain } = parent.caller;
  return { origin, chain: [...chain, { extension: parent.extension.manifest.name, tool: parent.name }] };
}

/** A replay lists in this header the tools that must not run, if any. The real host sends none. */
export const MOCKED_HEADER = "golem-mocked";

/** A replay sends this header with a call that must become a task at once. */
export const TASK_HEADER = "golem-task";

/** The value of `MOCKED_HEADER` in the request that led to a call. */
export function mockedFor(call: CallInfo | undefined): string | undefined {
  return call?.parent ? mockedFor(call.parent) : call?.carrier?.[MOCKED_HEADER]?.toString();
}

export function refuseMocked(parent: CallInfo | undefined, tool: string): void {
  if (!mockedFor(parent)?.split(",").includes(tool)) return;
  throw new ToolError(`${tool} is mocked in this recording, so it did not run. Mock the tool that calls it too.`, {
    kind: "denied",
  });
}

export function refuseEndlessChain({ chain }: Caller, tool: string): void {
  if (chain.length < CALL_DEPTH) return;
  const tail = [...chain.slice(-3).map((link) => link.tool ?? link.extension), tool].join(" → ");
  throw new ToolError(`stopped a chain of more than ${CALL_DEPTH} nested tool calls (… → ${tail})`, { kind: "denied" });
}
