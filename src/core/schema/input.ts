import type { StandardSchemaV1 } from "@standard-schema/spec";
import { isPlainObject } from "../protocol/json.js";
import type { JsonSchema } from "../protocol/wire.js";
import { describeThrown } from "../util/thrown.js";
import { jsonSchemaOf } from "./converters.js";
import { usableSchema } from "./plain.js";
import { asStandardSchema } from "./standard.js";
import { withRootInline } from "./walk.js";

/** Reads the schema of what a model is to send. `option` is the name under which the author gave it. */
export function readSchema(
  given: unknown,
  option: string,
  refuse: (problem: string) => never,
  warn: (problem: string) => void,
): { input: JsonSchema; library: StandardSchemaV1 | undefined } {
  const library = asStandardSchema(given);
  if (!library && !isPlainObject(given))
    refuse(`\`${option}\` must be a Zod, Valibot, ArkType or TypeBox schema, or a JSON Schema.`);
  if (!library && Object.values(given as object).some(asStandardSchema))
    refuse(`\`${option}\` is a plain object of schemas. Wrap it, as in z.object({ … }).`);
  let input: JsonSchema;
  try {
    // The copy is ours to keep: the validator writes on a schema, and the author may freeze or reuse theirs.
    input = library ? JSON.parse(JSON.stringify(jsonSchemaOf(library))) : usableSchema(given as object, warn);
  } catch (error) {
    return refuse(`\`${option}\` cannot be used: ${describeThrown(error)}. Correct it, or pass a plain JSON Schema.`);
  }
  input = withRootInline(input);
  if (input.type !== "object")
    refuse(
      `\`${option}\` must describe an object ({ "type": "object" }), as models send one. Put this schema under a key.`,
    );
  return { input, library };
}
