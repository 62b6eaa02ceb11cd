import type { JsonObject } from "../../core/protocol/json.js";
import { ONLY_SHOWN } from "../../core/schema/walk.js";
import type { Parameter } from "../../features/openapi/operations.js";
import { isHeaderName } from "../../features/openapi/service.js";
import type { Arguments } from "./arguments.js";
import type { Document } from "./document.js";
import { chooseMedia } from "./document.js";
import { prose } from "./keywords.js";
import type { SchemaBuilder } from "./schemas.js";

/** The default style of each place, in the order in which parameters get their names. */
const STYLES = { path: "simple", query: "form", header: "simple", cookie: "form" };

/**
 * Headers that a model may not set. OpenAPI says to ignore the first three. The others would change where a
 * request goes, or what it does.
 */
const RESERVED_HEADER =
  /^(accept|content-type|authorization|host|cookie|content-length|transfer-encoding|connection|keep-alive|upgrade|expect|proxy-.*|x-forwarded-host|x-(original|rewrite)-url|x-(http-)?method(-override)?)$/i;

export function readParameters(
  document: Document,
  path: string,
  declared: JsonObject[],
  schemas: SchemaBuilder,
  args: Arguments,
): Parameter[] {
  const unknown = declared.find(
    ({ name, in: place }) => typeof name !== "string" || !Object.hasOwn(STYLES, String(place)),
  );
  if (unknown) throw new Error(`its parameter ${JSON.stringify(unknown.name)} is in ${JSON.stringify(unknown.in)}`);
  if (/\{[^}]*[/?]/.test(path) || declared.some((one) => one.in === "path" && one["x-ms-skip-url-encoding"]))
    throw new Error("a parameter of it spans several parts of the path, which would let a model choose the path");
  const inPath = [...new Set([...path.matchAll(/\{([^}]+)\}/g)].map(([, name]) => name))].map((name) => ({
    ...(declared.find((one) => one.in === "path" && one.name === name) ?? { schema: { type: "string" } }),
    ...{ name, in: "path", required: true },
  }));
  const others = ["query", "header", "cookie"].flatMap((place) => declared.filter((one) => one.in === place));
  const isReserved = ({ name, in: place }: JsonObject): boolean =>
    place === "header" && (RESERVED_HEADER.test(String(name)) || !isHeaderName(String(name)));
  return [...inPath, ...others.filter((one) => !isReserved(one))].map((one) =>
    readParameter(document, one, schemas, args),
  );
}

function readParameter(document: Document, given: JsonObject, schemas: SchemaBuilder, args: Arguments): Parameter {
  const {
    name,
    in: place,
    style = STYLES[place],
    explode = style === "form" || style === "cookie",
  } = given as unknown as Parameter;
  const media = chooseMedia(document, given.content);
  const written = media ? media.details.schema : given.schema;
  // Some services fill in a parameter's type only when they serve the document. A value can be sent without one.
  const schema = schemas.convert(Object.keys(document.resolveOrEmpty(written)).length > 0 ? written : {});
  schema.description = prose(given.description) ?? schema.description;
  // A parameter that has to be sent gets its default. So does a header, since it often pins the version of the API.
  const isFilled = (given.required === true || place === "header") && schema.default !== undefined && place !== "path";
  if (isFilled) delete schema[ONLY_SHOWN];
  const argument = args.add(name, place, schema, given.required === true && !isFilled);
  const allowReserved = (place === "query" && given.allowReserved === true) || undefined;
  return { name, in: place, argument, style, explode, allowReserved, isJson: media?.encoding === "json" || undefined };
}
