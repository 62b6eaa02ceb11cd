import { isPlainObject } from "../protocol/json.js";
import type { JsonSchema } from "../protocol/wire.js";
import { explainMismatch, invalidArguments, preview } from "../schema/explain.js";
import type { Fitted } from "../schema/findings.js";
import { fitValue } from "../schema/fit.js";
import type { Call } from "./call.js";
import type { Arguments } from "./types.js";

export function asArguments(tool: string, input: unknown): Arguments {
  if (input === undefined || input === null) return {};
  if (isPlainObject(input)) return input;
  throw invalidArguments(tool, [`they must be a JSON object, got ${preview(input)}`]);
}

/** Throws unless the input fits the schema or can be repaired. The repairs are reported as the `call`'s. */
export function fitArguments(
  tool: string,
  schema: JsonSchema,
  input: Arguments,
  call?: Call,
  isStrict = false,
): Arguments {
  const fitted = fitValue(schema, input, { isStrict });
  if (call) reportRepairs(call, fitted);
  if (fitted.mismatches.length === 0) return fitted.value as Arguments;
  const problems = fitted.mismatches.map((mismatch) => explainMismatch(schema, mismatch));
  throw invalidArguments(tool, problems);
}

export function reportRepairs(call: Call, { repairs, repairCount }: Fitted): void {
  if (repairCount > 0) call.extension.events.emit("call-repaired", call, repairs, repairCount);
}
