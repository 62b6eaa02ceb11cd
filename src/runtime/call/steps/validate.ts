import type { StandardSchemaV1 } from "@standard-schema/spec";
import { ToolError } from "../../protocol/errors.js";
import { isObject } from "../../protocol/json.js";
import { preview } from "../../schema/explain.js";
import { fitValue } from "../../schema/fit.js";
import { parseWith } from "../../schema/standard.js";
import { describeThrown } from "../../util/thrown.js";
import { asArguments, fitArguments, reportRepairs } from "../arguments.js";
import type { Attempt, Call, Step } from "../call.js";
import { takeStdin } from "../stdin.js";
import type { Arguments, ToolOptions } from "../types.js";

/** Repairs and checks the arguments, and finds the facts about them that middleware and permissions use. */
export const validate: Step = (call, _attempt, next) => {
  const { name, tool } = call;
  const { options } = tool;
  const input = options.streams ? takeStdin(name, options.streams, call.args, call) : asArguments(name, call.args);
  if (tool.library || options.validate || options.backfill) return prepareAttempt(call, input).then(next);
  return next({ args: fitArguments(name, tool.input, input, call), meta: {}, input });
};

/** The schema, then the tool's own `validate`, then its `backfill`. */
export async function prepareAttempt(call: Call, input: Arguments): Promise<Attempt> {
  const { name, tool } = call;
  const fitted = tool.library ? await parseByLibrary(call, input) : fitArguments(name, tool.input, input, call);
  const args = await normalise(tool.options, fitted);
  return { args, meta: (await tool.options.backfill?.(args)) ?? {}, input };
}

/** Repairs by the JSON Schema, then lets the library decide. */
async function parseByLibrary(call: Call, input: Arguments): Promise<Arguments> {
  const { input: schema } = call.tool;
  const library = call.tool.library as StandardSchemaV1;
  const fitted = fitValue(schema, input, { shapeOnly: true });
  if (fitted.hasGuess) {
    // A library may take more than its JSON Schema says, as with `z.preprocess`, and what it takes needs no guess.
    const plain = fitValue(schema, input, { shapeOnly: true, guesses: false });
    const taken = await parseWith(library, schema, call.name, plain).then(
      (value) => ({ value }),
      () => undefined,
    );
    if (taken) {
      reportRepairs(call, plain);
      return taken.value as Arguments;
    }
  }
  reportRepairs(call, fitted);
  return (await parseWith(library, schema, call.name, fitted)) as Arguments;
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
