import { isDeepStrictEqual } from "node:util";
import type { ResolvedTool } from "../catalog/resolve.js";
import { ToolError } from "../protocol/errors.js";
import { isObject, isPlainObject, setOwn } from "../protocol/json.js";
import { ownMember, toJsonValue } from "../protocol/natives.js";
import type { JsonSchema } from "../protocol/wire.js";
import { explainMismatch, invalidArguments, preview } from "../schema/explain.js";
import { fitValue } from "../schema/fit.js";
import { parseWith } from "../schema/standard.js";
import { describeThrown } from "../util/thrown.js";
import type { Arguments } from "./types.js";

export function asArguments(tool: string, input: unknown): Arguments {
  if (input === undefined || input === null) return {};
  if (isPlainObject(input)) return input;
  throw invalidArguments(tool, [`they must be a JSON object, got ${preview(input)}`]);
}

export function fitArguments(tool: string, schema: JsonSchema, input: Arguments): Arguments {
  const { value, mismatches } = fitValue(schema, input);
  if (mismatches.length === 0) return value as Arguments;
  const problems = mismatches.map((mismatch) => explainMismatch(schema, mismatch));
  throw invalidArguments(tool, problems);
}

/** The schema, then the tool's own `validate`. */
export async function acceptArguments(tool: ResolvedTool, input: Arguments): Promise<Arguments> {
  const args = tool.library
    ? ((await parseWith(tool.library, tool.input, tool.name, input)) as Arguments)
    : fitArguments(tool.name, tool.input, input);
  let normalised: unknown;
  try {
    normalised = await tool.options.validate?.(args);
  } catch (error) {
    throw error instanceof ToolError
      ? error
      : new ToolError(describeThrown(error), { kind: "constraint", cause: error });
  }
  if (normalised === undefined) return args;
  if (isObject(normalised)) return normalised;
  // Written as a predicate, it would otherwise let through the very calls that it means to stop.
  throw new TypeError(
    `\`validate\` returned ${preview(normalised)}. It must return the arguments or nothing, or throw.`,
  );
}

/**
 * Remembers accepted arguments. The function that it returns gives the input to accept afresh when middleware has
 * changed them, in place or not. Untouched keys come from the original input, so no transform is applied twice.
 */
export function watchForRewrite(input: Arguments, accepted: Arguments): (current: Arguments) => Arguments | undefined {
  const before = toJsonValue(accepted);
  const originals = { ...accepted };
  return (current) => {
    const after = toJsonValue(current);
    const changed = Object.keys({ ...originals, ...current }).filter(
      (key) =>
        !isDeepStrictEqual(ownMember(before, key), ownMember(after, key)) ||
        !isDeepStrictEqual(ownMember(originals, key), ownMember(current, key)),
    );
    if (changed.length === 0) return undefined;
    const rewritten = { ...input };
    for (const key of changed) setOwn(rewritten, key, ownMember(current, key));
    return rewritten;
  };
}
