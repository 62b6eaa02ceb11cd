import type { JsonObject } from "../../core/protocol/json.js";
import { ownMember } from "../../core/protocol/natives.js";
import { type Document, itemsOf, membersOf } from "./document.js";

const STYLES: Record<string, string> = { ssv: "spaceDelimited", pipes: "pipeDelimited", tsv: "tabDelimited" };
const FORM = "application/x-www-form-urlencoded";
const MULTIPART = "multipart/form-data";

/** An operation of Swagger 2 as OpenAPI 3 would write it. Its `parameters` hold those of its path too. */
export function fromSwagger(document: Document, operation: JsonObject, parameters: JsonObject[]): JsonObject {
  const { root } = document;
  const typesIn = (key: string): string[] => itemsOf(operation[key] ?? root[key]).map(String);
  const contentOf = (types: string[], schema: unknown): JsonObject =>
    Object.fromEntries((types.length > 0 ? types : ["application/json"]).map((type) => [type, { schema }]));
  const body = parameters.find((parameter) => parameter.in === "body");
  const fields = parameters.filter((parameter) => parameter.in === "formData");
  const responses = membersOf(operation.responses).map(([status, response]) => {
    const { schema } = status.startsWith("2") ? document.resolve(response) : ({} as JsonObject);
    return [status, schema ? { content: contentOf(typesIn("produces"), schema) } : {}];
  });
  return {
    ...operation,
    parameters: parameters
      .filter((parameter) => parameter !== body && !fields.includes(parameter))
      .map((parameter) => ({ ...parameter, ...styleOf(parameter), schema: parameter })),
    requestBody: body
      ? { ...body, content: contentOf(typesIn("consumes"), body.schema) }
      : formOf(fields, typesIn("consumes")),
    responses: Object.fromEntries(responses),
  };
}

export function serversOfSwagger({ root, url }: Document, operation: JsonObject): JsonObject[] {
  const schemes = itemsOf(operation.schemes ?? root.schemes);
  const { host = ownMember(root["x-ms-parameterized-host"], "hostTemplate"), basePath = "/" } = root;
  if (!host) return [{ url: basePath }];
  const isPlain = schemes.length > 0 ? !schemes.includes("https") : url.protocol === "http:";
  return [{ url: `${isPlain ? "http" : "https"}://${host}${basePath}` }];
}

function styleOf({ collectionFormat }: JsonObject): JsonObject {
  return { style: STYLES[String(collectionFormat)], explode: collectionFormat === "multi" };
}

function formOf(fields: JsonObject[], consumes: string[]): JsonObject | undefined {
  if (fields.length === 0) return undefined;
  const byName = (value: (field: JsonObject) => unknown): JsonObject =>
    Object.fromEntries(fields.map((field) => [field.name, value(field)]));
  const required = fields.filter((field) => field.required).map(({ name }) => name);
  const isMultipart =
    fields.some(({ type }) => type === "file") || (consumes.includes(MULTIPART) && !consumes.includes(FORM));
  const form = {
    schema: { type: "object", properties: byName((field) => field), required },
    encoding: byName(styleOf),
  };
  return { required: required.length > 0, content: { [isMultipart ? MULTIPART : FORM]: form } };
}
