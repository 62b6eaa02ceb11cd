import type { Extension } from "../core/extension/extension.js";
import { log } from "../core/extension/log.js";
import { isObject } from "../core/protocol/json.js";
import { HOST_TOOL_COUNT, MODEL_TOOLS } from "../core/protocol/limits.js";

export const FEWER_TOOLS =
  'Offer fewer, as with the "include" of an MCP server or an API, or put a large set behind "search".';

/** What to say when the model gets this many tools in all, if that is too many. */
export function tooManyTools(total: number, { isLowerBound = false } = {}): string | undefined {
  if (total <= MODEL_TOOLS) return undefined;
  return `The model gets ${isLowerBound ? "at least " : ""}${total} tools, with the host's ${HOST_TOOL_COUNT}. OpenAI's API refuses more than ${MODEL_TOOLS}.`;
}

/** An extension knows its own tools, and a provider sees those of every extension. Either says it once. */
export function warnOfTooManyTools({ events }: Extension): void {
  let hasWarned = false;
  const warn = (problem: string | undefined): void => {
    if (problem && !hasWarned) log.warn(`${problem} ${FEWER_TOOLS}`);
    hasWarned ||= problem !== undefined;
  };
  events
    .on("registered", ({ tools = [] }) => warn(tooManyTools(tools.length + HOST_TOOL_COUNT, { isLowerBound: true })))
    .on("provider-request", ({ body }) => {
      if (isObject(body) && Array.isArray(body.tools)) warn(tooManyTools(body.tools.length));
    });
}
