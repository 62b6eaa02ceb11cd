import { isObject, type JsonObject } from "../../core/protocol/json.js";
import { ARGUMENT_NAME } from "../../core/protocol/names.js";
import type { JsonSchema } from "../../core/protocol/wire.js";
import {
  CLEARABLE,
  mapSchema,
  OPEN_EXCEPT,
  propertiesOf,
  requiredOf,
  SUBTYPE_KEYS,
  typesOf,
} from "../../core/schema/walk.js";
import { type Body, type Field, isUpdate, type Parameter } from "../../features/openapi/operations.js";
import type { Arguments } from "./arguments.js";
import { chooseMedia, type Document, itemsOf, membersOf } from "./document.js";
import { isUntyped, prose } from "./keywords.js";
import { isAbsent, type SchemaBuilder } from "./schemas.js";

const FILE_HELP = "The file's content, not its path: text, or bytes as data:<type>;name=<file name>;base64,<data>";
const BASE64_HELP = "The file's content in Base64, not its path";
const TEXTUAL = /^text\/plain|json|xml/;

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
    if (encoding === "file" && /^(byte|base64)$/.test(String(schema.format))) body.isBase64 = true;
    if (typesOf(schema).some((one) => one === "object" || one === "array") || type.startsWith("multipart/"))
      throw new Error(`its body is ${type}, and only JSON, forms, text and files can be sent`);
    schema =
      encoding === "file" ? asFile(schema, body.isBase64 ? BASE64_HELP : FILE_HELP) : { ...schema, type: "string" };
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
  args.marks = { [OPEN_EXCEPT]: closedKeysOf(schema), [SUBTYPE_KEYS]: schema[SUBTYPE_KEYS] };
  return isRequired || required.length === 0 ? body : { ...body, required };
}

/**
 * Marks what a body may hold beyond its schema, since documents lag behind their services: the keys that it does not
 * forbid, and in an update, `null`. The parameters stay as strict as any tool's arguments.
 */
export function withBodyOpen(input: JsonSchema, method: string, body: Body, parameters: Parameter[]): JsonSchema {
  const clearable = (schema: unknown): unknown =>
    isUpdate(method, body) && isObject(schema) ? { ...schema, [CLEARABLE]: true } : schema;
  const open = (schema: JsonSchema): JsonSchema =>
    mapSchema(schema, (node) => {
      if (isObject(node.additionalProperties)) node.additionalProperties = clearable(node.additionalProperties);
      if (!node.properties) return node;
      return { ...node, properties: withOptional(node, clearable), [OPEN_EXCEPT]: closedKeysOf(node) };
    });
  const isOfBody = (name: string): boolean => !parameters.some((one) => one.argument === name);
  const opened = {
    ...input,
    properties: mapValues(input.properties, (one, name) => (isOfBody(name) ? open(one) : one)),
  };
  return {
    ...opened,
    properties: withOptional(opened, (one, name) => (isOfBody(name) && name !== body.argument ? clearable(one) : one)),
    ...(isObject(input.$defs) && { $defs: mapValues(input.$defs, open) }),
  };
}

function mapValues(schemas: unknown, map: (schema: JsonSchema, name: string) => unknown): JsonObject {
  return Object.fromEntries(Object.entries(schemas as object).map(([name, schema]) => [name, map(schema, name)]));
}

/** The properties, with the optional ones changed. */
function withOptional(node: JsonSchema, change: (schema: JsonSchema, name: string) => unknown): JsonObject {
  const required = new Set(requiredOf(node));
  return mapValues(node.properties, (schema, name) => (required.has(name) ? schema : change(schema, name)));
}

/** The read-only keys of an object, or `undefined` if it forbids all that it does not list. */
function closedKeysOf(schema: JsonSchema): string[] | undefined {
  if (schema.additionalProperties === false) return undefined;
  return Object.entries(propertiesOf(schema)).flatMap(([name, property]) => (isAbsent(property) ? name : []));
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
    const { style, explode, allowReserved, contentType } = document.resolve(encoding) as Partial<
      Field & { contentType: string }
    >;
    const isStyled = style !== undefined || explode !== undefined;
    const styled = isStyled && { style: style ?? "form", explode: explode ?? (style ?? "form") === "form" };
    fields.set(name, { ...styled, type: contentType, allowReserved: (!takesFiles && allowReserved) || undefined });
  }
  for (const [name, property] of takesFiles ? Object.entries(propertiesOf(schema)) : []) {
    const field = fields.get(name);
    if (holdsFiles(document, property, field?.type) && !isAbsent(property))
      fields.set(name, { ...field, isFile: true });
  }
  return Object.fromEntries(fields);
}

/** `type` is the media type that the form's `encoding` gives the field. */
function holdsFiles(document: Document, schema: unknown, type: string | undefined): boolean {
  if (!isObject(schema) || schema.format === "byte") return false;
  if (schema.format === "binary") return true;
  if (isUntyped(schema)) return type === undefined ? document.hasJsonSchemas : !TEXTUAL.test(type);
  if (schema.type === "string") return /^(image|audio|video)\/|pdf|zip|octet-stream/.test(type ?? "");
  return [schema.items, schema.anyOf].flat().some((part) => holdsFiles(document, part, type));
}

function asFile({ description, ...schema }: JsonSchema, help = FILE_HELP): JsonSchema {
  const isList = [schema, ...itemsOf(schema.anyOf)].some((one) => typesOf(one as JsonSchema).includes("array"));
  const described = { description: [description, help].filter(Boolean).join(" ") };
  return isList ? { type: "array", ...described, items: { type: "string" } } : { type: "string", ...described };
}
