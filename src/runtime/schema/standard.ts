import { createRequire } from "node:module";
import type { StandardJSONSchemaV1, StandardSchemaV1 } from "@standard-schema/spec";
import { NATIVE, NATIVE_SCHEMAS, ownMember } from "../protocol/natives.js";
import type { JsonSchema } from "../protocol/wire.js";
import { explainMismatch, formatPath, invalidArguments, preview } from "./explain.js";
import type { Fitted } from "./fit.js";

const ISSUES_EXPLAINED = 50;

const NATIVES_BY_LIBRARY_NAME: Record<string, JsonSchema> = {
  date: NATIVE_SCHEMAS.Date,
  bigint: NATIVE_SCHEMAS.bigint,
  // The libraries do not write the schema of the members, and check them themselves.
  set: { type: "array", items: {}, [NATIVE]: "Set" },
  map: { type: "object", [NATIVE]: "Map" },
};

// A refinement that JSON Schema cannot express is left out of it, and still enforced by the library.
const LIBRARY_OPTIONS: Record<string, Record<string, unknown>> = {
  zod: {
    unrepresentable: "any",
    override: (node: { zodSchema: { _zod: { def: { type: string } } }; jsonSchema: JsonSchema }) =>
      Object.assign(node.jsonSchema, NATIVES_BY_LIBRARY_NAME[node.zodSchema._zod.def.type]),
  },
  arktype: {
    fallback: { date: () => ({ ...NATIVE_SCHEMAS.Date }), default: ({ base }: { base: JsonSchema }) => base },
  },
  valibot: {
    errorMode: "ignore",
    overrideSchema: ({ valibotSchema }: { valibotSchema: { type: string } }) => {
      const native = NATIVES_BY_LIBRARY_NAME[valibotSchema.type];
      return native && { ...native };
    },
  },
};

export function isStandardSchema(input: unknown): input is StandardSchemaV1 {
  return (typeof input === "function" || (typeof input === "object" && input !== null)) && "~standard" in input;
}

export function jsonSchemaOf(schema: StandardSchemaV1): JsonSchema {
  const { vendor } = schema["~standard"];
  const converter = (schema["~standard"] as Partial<StandardJSONSchemaV1.Props>).jsonSchema ?? valibotConverter(schema);
  if (converter) return converter.input({ target: "draft-2020-12", libraryOptions: LIBRARY_OPTIONS[vendor] });
  throw new Error(`this ${vendor} schema cannot write itself as JSON Schema (Zod can from 4.2, outside zod/mini)`);
}

/** Valibot keeps its converter in a package of its own. */
function valibotConverter(schema: StandardSchemaV1): StandardJSONSchemaV1.Converter | undefined {
  if (schema["~standard"].vendor !== "valibot") return undefined;
  const require = createRequire(import.meta.url);
  const { toStandardJsonSchema } = require("@valibot/to-json-schema") as {
    toStandardJsonSchema(schema: unknown): StandardJSONSchemaV1;
  };
  return toStandardJsonSchema(schema)["~standard"].jsonSchema;
}

/** Lets the library decide on a value that has been repaired by its JSON Schema. */
export async function parseWith(
  library: StandardSchemaV1,
  schema: JsonSchema,
  tool: string,
  { value, mismatches }: Fitted,
): Promise<unknown> {
  const result = await library["~standard"].validate(value);
  if (!result.issues) return result.value;
  const problems = Array.from(result.issues)
    .slice(0, ISSUES_EXPLAINED)
    .map(({ message, path = [] }) => {
      const keys = Array.from(path, (segment) => (typeof segment === "object" ? segment.key : segment));
      const shape = mismatches.find((found) => formatPath(found.path) === formatPath(keys));
      if (shape) return explainMismatch(schema, shape);
      if (keys.length === 0) return message;
      return `${formatPath(keys)}: ${message}, got ${preview(keys.map(String).reduce(ownMember, value))}`;
    });
  throw invalidArguments(tool, problems);
}
