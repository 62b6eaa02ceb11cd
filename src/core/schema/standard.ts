import type { StandardSchemaV1 } from "@standard-schema/spec";
import { isStructured } from "../protocol/json.js";
import { ownMember } from "../protocol/natives.js";
import type { JsonSchema } from "../protocol/wire.js";
import { explainMismatch, formatPath, preview } from "./explain.js";
import type { Fitted } from "./findings.js";

const ISSUES_EXPLAINED = 50;

interface EarlyZod {
  _def: object;
  safeParseAsync(value: unknown): Promise<{ data?: unknown; error?: { issues: StandardSchemaV1.Issue[] } }>;
}

/** `undefined` for what is no library's schema. Zod 3.23 predates the standard, and is fitted to it. */
export function asStandardSchema(input: unknown): StandardSchemaV1 | undefined {
  if (typeof input !== "function" && !isStructured(input)) return undefined;
  if ("~standard" in input) return input as StandardSchemaV1;
  if (!("_def" in input && "safeParseAsync" in input)) return undefined;
  async function validate(value: unknown): Promise<StandardSchemaV1.Result<unknown>> {
    const { data, error } = await (input as EarlyZod).safeParseAsync(value);
    return error ? { issues: error.issues } : { value: data };
  }
  return { _def: input._def, "~standard": { version: 1, vendor: "zod", validate } } as StandardSchemaV1;
}

/** Lets the library decide on a value that has been repaired by its JSON Schema. */
export async function parseWith(
  library: StandardSchemaV1,
  schema: JsonSchema,
  fitted: Fitted,
  errorOf: (problems: string[]) => Error,
): Promise<unknown> {
  const { value, mismatches } = fitted;
  const doubts = mismatches.filter(({ problem }) => problem).map((doubt) => explainMismatch(schema, doubt));
  if (doubts.length > 0) throw errorOf(doubts);
  const result = await library["~standard"].validate(value);
  if (result.issues) throw errorOf(explainIssues(result.issues, schema, fitted));
  return result.value;
}

function explainIssues(
  issues: readonly StandardSchemaV1.Issue[],
  schema: JsonSchema,
  { value, mismatches }: Fitted,
): string[] {
  return Array.from(issues)
    .slice(0, ISSUES_EXPLAINED)
    .map(({ message, path = [] }) => {
      const keys = Array.from(path, (segment) => (typeof segment === "object" ? segment.key : segment));
      const shape = mismatches.find((found) => formatPath(found.path) === formatPath(keys));
      if (shape) return explainMismatch(schema, shape);
      if (keys.length === 0) return message;
      return `${formatPath(keys)}: ${message}, got ${preview(keys.map(String).reduce(ownMember, value))}`;
    });
}
