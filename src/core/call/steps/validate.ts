import type { StandardSchemaV1 } from "@standard-schema/spec";
import { ToolError } from "../../protocol/errors.js";
import { isObject } from "../../protocol/json.js";
import { invalidArguments, preview } from "../../schema/explain.js";
import type { Fitted } from "../../schema/findings.js";
import { fitValue } from "../../schema/fit.js";
import { parseWith } from "../../schema/standard.js";
import { describeThrown } from "../../util/thrown.js";
import { asArguments, fitArguments, reportRepairs } from "../arguments.js";
import type { Attempt, Call, Step } from "../call.js";
import { takeStdin } from "../stdin.js";
import type { Arguments, ToolOptions } from "../types.js";

/** Repairs and checks the arguments, and finds the facts about them that middleware and permissions use. */
export const validate: Step = (call, { hookTimer }, onward) => {
  const { name, tool } = call;
  const next = tool.isBackground
    ? (valid: Attempt) => Promise.resolve(call.becomeTask?.()).then(() => onward(valid))
    : onward;
  const { options } = tool;
  const input = options.streams ? takeStdin(name, options.streams, call.args, call) : asArguments(name, call.args);
  // A model means something by every key that it sends, and code may pass a wider object.
  const isStrict = call.wantsText;
  if (!tool.library && !options.validate && !options.backfill)
    return next({ args: fitArguments(name, tool.input, input, call, isStrict), meta: {}, input, hookTimer });
  return prepareAttempt(call, input, isStrict).then(({ args, meta }) => next({ args, meta, input, hookTimer }));
};

/** The schema, then the tool's own `validate`, then its `backfill`. */
export async function prepareAttempt(call: Call, input: Arguments, isStrict = false): Promise<Attempt> {
  const { name, tool } = call;
  const { options } = tool;
  const fitted = tool.library
    ? await parseByLibrary(call, input, isStrict)
    : fitArguments(name, tool.input, input, call, isStrict);
  const args = options.validate ? await normalise(options, fitted) : fitted;
  return { args, meta: (options.backfill && (await options.backfill(args))) ?? {} };
}

/** Repairs by the JSON Schema, then lets the library decide. */
function parseByLibrary(call: Call, input: Arguments, isStrict: boolean): Promise<Arguments> {
  const fitted = fitValue(call.tool.input, input, { shapeOnly: true, isStrict });
  if (fitted.hasGuess) return parseWithGuess(call, input, fitted, isStrict);
  reportRepairs(call, fitted);
  return parseFitted(call, fitted);
}

/** A library may take more than its JSON Schema says, as with `z.preprocess`, and what it takes needs no guess. */
async function parseWithGuess(call: Call, input: Arguments, guessed: Fitted, isStrict: boolean): Promise<Arguments> {
  const plain = fitValue(call.tool.input, input, { shapeOnly: true, guesses: false, isStrict });
  try {
    const args = await parseFitted(call, plain);
    reportRepairs(call, plain);
    return args;
  } catch {
    reportRepairs(call, guessed);
    return parseFitted(call, guessed);
  }
}

function parseFitted({ name, tool }: Call, fitted: Fitted): Promise<Arguments> {
  const errorOf = (problems: string[]): Error => invalidArguments(name, problems);
  return parseWith(tool.library as StandardSchemaV1, tool.input, fitted, errorOf) as Promise<Arguments>;
}

async function normalise(options: ToolOptions, args: Arguments): Promise<Arguments> {
  let normalised: unknown;
  try {
    normalised = await options.validate?.(args);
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
