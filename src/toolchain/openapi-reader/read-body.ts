import { isObject, type JsonObject } from "../../core/protocol/json.js";
import { ARGUMENT_NAME } from "../../core/protocol/names.js";
import type { JsonSchema } from "../../core/protocol/wire.js";
import { propertiesOf, requiredOf, typesOf } from "../../core/schema/walk.js";
import type { Body, Field } from "../../features/openapi/operations.js";
import type { Arguments } from "./arguments.js";
import { chooseMedia, type Document, itemsOf, membersOf } from "./document.js";
import { prose } from "./keywords.js";
import { isAbsent, type SchemaBuilder } from "./schemas.js";

const FILE_HELP = "The file's content, not its path: text, or bytes as data:<type>;name=<file name>;base64,<data>";

/** Adds the body's arguments: its properties where they can stand beside the parameters, and else `body`. */
export function readBody(
  document: Document,
  given: JsonObject,
  schemas: SchemaBuilder,
  args: Arguments,
): Body | undefined {
  const media = chooseMedia(document, given.content);
  if (!media) return undefined;
  const isRequired = given.required === true;
  let schema = withoutNull(schemas.convert(media.details.schema));
  const encoding = schema.format === "binary" ? "file" : media.encoding;
  const type = encoding === "json" && media.type.includes("*") ? "application/json" : media.type;
  const body: Body = { type, encoding, isRequired };

  if (encoding === "text" || encoding === "file") {
    if (typesOf(schema).some((one) => one === "object" || one === "array") || type.startsWith("multipart/"))
      throw new Error(`its body is ${type}, and only JSON, forms, text and files can be sent`);
    schema = encoding === "file" ? asFile(schema) : { ...schema, type: "string" };
  } else if (encoding !== "json") {
    if (schema.type !== undefined && !typesOf(schema).includes("object")) throw new Error("its form has no fields");
    const fields = fieldsOf(document, schema, media.details.encoding, encoding === "multipart");
    const properties = Object.entries(propertiesOf(schema)).map(([name, property]) => [
      name,
      fields[name]?.isFile ? asFile(property as JsonSchema) : property,
    ]);
    schema = { ...schema, type: "object", properties: Object.fromEntries(properties) };
    body.fields = fields;
  }

  const properties = Object.entries(propertiesOf(schema)).filter(([, property]) => !isAbsent(property));
  const areListed = properties.length > 0 && !schema.additionalProperties && !schema.anyOf;
  const areNamed = requiredOf(schema).every((name) => Object.hasOwn(propertiesOf(schema), name));
  if (!areListed || !areNamed || properties.some(([name]) => args.has(name) || !ARGUMENT_NAME.test(name))) {
    const description = prose(given.description) ?? schema.description;
    return { ...body, argument: args.add("body", "request", { ...schema, description }, isRequired) };
  }
  const required = properties.map(([name]) => name).filter((name) => requiredOf(schema).includes(name));
  for (const [name, property] of properties)
    args.add(name, "body", property as JsonSchema, isRequired && required.includes(name));
  return isRequired || required.length === 0 ? body : { ...body, required };
}

/** FastAPI writes an optional body as a union with `null`. */
function withoutNull(schema: JsonSchema): JsonSchema {
  const [only, ...others] = itemsOf(schema.anyOf).filter((branch) => (branch as JsonSchema).type !== "null");
  return only && others.length === 0 && !schema.properties ? (only as JsonSchema) : schema;
}

function fieldsOf(
  document: Document,
  schema: JsonSchema,
  encodings: unknown,
  takesFiles: boolean,
): Record<string, Field> {
  const fields = new Map<string, Field>();
  for (const [name, encoding] of membersOf(encodings)) {
    const { style, explode, contentType } = document.resolve(encoding) as Partial<Field & { contentType: string }>;
    const isStyled = style !== undefined || explode !== undefined;
    const styled = isStyled && { style: style ?? "form", explode: explode ?? (style ?? "form") === "form" };
    fields.set(name, { ...styled, type: contentType });
  }
  for (const [name, property] of takesFiles ? Object.entries(propertiesOf(schema)) : []) {
    if (holdsFiles(property) && !isAbsent(property)) fields.set(name, { ...fields.get(name), isFile: true });
  }
  return Object.fromEntries(fields);
}

function holdsFiles(schema: unknown): boolean {
  if (!isObject(schema)) return false;
  return schema.format === "binary" || [schema.items, schema.anyOf].flat().some(holdsFiles);
}

function asFile({ description, ...schema }: JsonSchema): JsonSchema {
  const isList = [schema, ...itemsOf(schema.anyOf)].some((one) => typesOf(one as JsonSchema).includes("array"));
  const described = { description: [description, FILE_HELP].filter(Boolean).join(" ") };
  return isList ? { type: "array", ...described, items: { type: "string" } } : { type: "string", ...described };
}
