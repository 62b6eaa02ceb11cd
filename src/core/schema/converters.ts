import type { StandardJSONSchemaV1, StandardSchemaV1 } from "@standard-schema/spec";
import { NATIVE, NATIVE_SCHEMAS } from "../protocol/natives.js";
import type { JsonSchema } from "../protocol/wire.js";
import { lazyRequire } from "../util/lazy-require.js";

const TARGET = "draft-2020-12";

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

/** A converter from another package is loaded only for a schema that cannot write itself. */
export function jsonSchemaOf(schema: StandardSchemaV1): JsonSchema {
  const { vendor, jsonSchema } = schema["~standard"] as StandardSchemaV1.Props & Partial<StandardJSONSchemaV1.Props>;
  const converter = jsonSchema ?? (vendor === "valibot" ? valibotConverter(schema) : undefined);
  if (converter) return converter.input({ target: TARGET, libraryOptions: LIBRARY_OPTIONS[vendor] });
  if (vendor === "zod") return "_zod" in schema ? ofZod4(schema) : ofZod3(schema);
  throw new Error(`this ${vendor} schema cannot write itself as JSON Schema, which a newer version may`);
}

function valibotConverter(schema: StandardSchemaV1): StandardJSONSchemaV1.Converter {
  const { toStandardJsonSchema } = lazyRequire<{
    toStandardJsonSchema(schema: unknown): StandardJSONSchemaV1;
  }>("@valibot/to-json-schema");
  return toStandardJsonSchema(schema)["~standard"].jsonSchema;
}

/** Converts a schema of `zod/mini`, or of Zod 4 before 4.2. */
function ofZod4(schema: object): JsonSchema {
  const { toJSONSchema, globalRegistry } = lazyRequire<{
    toJSONSchema(schema: object, options: object): JsonSchema;
    globalRegistry: { get(schema: object): unknown };
  }>("zod/v4/core");
  // Before 4.1.13 each copy of Zod had a registry of its own, which only the schema can reach.
  const metadata = { get: (part: { meta?(): unknown }): unknown => part.meta?.() ?? globalRegistry.get(part) };
  return toJSONSchema(schema, { ...LIBRARY_OPTIONS.zod, target: TARGET, io: "input", metadata });
}

function ofZod3(schema: object): JsonSchema {
  const { zodToJsonSchema, ignoreOverride } = lazyRequire<{
    zodToJsonSchema(schema: object, options: object): JsonSchema;
    ignoreOverride: symbol;
  }>("zod-to-json-schema");
  type Definition = { typeName: string; description?: string };
  function override(
    { typeName, description }: Definition,
    _state: unknown,
    seen?: { jsonSchema?: JsonSchema },
  ): unknown {
    const native = NATIVES_BY_LIBRARY_NAME[typeName.slice("Zod".length).toLowerCase()];
    // A schema that is used twice is written twice, since a reference into `properties` is more than some models take.
    return native ? { ...native, description } : (seen?.jsonSchema ?? ignoreOverride);
  }
  return zodToJsonSchema(schema, { override, pipeStrategy: "input" });
}
