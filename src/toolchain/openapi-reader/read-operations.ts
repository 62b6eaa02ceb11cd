import type { JsonObject } from "../../core/protocol/json.js";
import { ownMember } from "../../core/protocol/natives.js";
import type { JsonSchema } from "../../core/protocol/wire.js";
import { describeThrown } from "../../core/util/thrown.js";
import { isWebAddress } from "../../features/openapi/config.js";
import type { Operation, Operations } from "../../features/openapi/operations.js";
import { isHeaderValue } from "../../features/openapi/service.js";
import { Arguments } from "./arguments.js";
import { chooseMedia, type Document, itemsOf, membersOf } from "./document.js";
import { prose } from "./keywords.js";
import { readBody } from "./read-body.js";
import { readParameters } from "./read-parameters.js";
import { SchemaBuilder } from "./schemas.js";
import { fromSwagger } from "./swagger.js";

const METHODS = ["get", "put", "post", "delete", "options", "head", "patch", "trace"];
const TITLE_LENGTH = 200;
const DESCRIPTION_LENGTH = 800;

interface Reading extends Pick<Operations, "summary" | "operations" | "leftOut"> {
  outputs: (JsonSchema | undefined)[];
}

type Place = Pick<Operation, "id" | "method" | "path">;

export function readOperations(document: Document): Reading {
  const { title, description } = document.resolve(document.root.info);
  const summary = prose([title, description].filter((text) => typeof text === "string").join(": "), TITLE_LENGTH);
  const reading: Reading = { summary, operations: [], leftOut: [], outputs: [] };
  function attempt(id: string, read: () => void): void {
    try {
      read();
    } catch (error) {
      reading.leftOut.push({ id, reason: describeThrown(error) });
    }
  }
  function readPath(path: string, item: JsonObject): void {
    for (const [method, value] of Object.entries(item).filter(([key]) => METHODS.includes(key))) {
      const written = document.resolve(value);
      const id = String(written.operationId || [method, ...(path.match(/[\p{L}\p{N}]+/gu) ?? [])].join("_"));
      attempt(id, () => {
        const given = withInherited(document, item, written);
        const operation = readOperation(document, { id, method: method.toUpperCase(), path }, given);
        const { accept, output } = readResponse(document, given);
        reading.operations.push({ ...operation, accept });
        reading.outputs.push(method === "head" ? undefined : output);
      });
    }
  }
  for (const [path, item] of [document.root.paths, document.root["x-ms-paths"]].flatMap(membersOf))
    attempt(path, () => readPath(path.replace(/^\/?/, "/"), document.resolve(item)));
  return reading;
}

/** An operation with what it inherits from its path and the document, in OpenAPI 3's terms. */
function withInherited(document: Document, item: JsonObject, operation: JsonObject): JsonObject {
  const all = [...itemsOf(item.parameters), ...itemsOf(operation.parameters)].map((one) => document.resolve(one));
  const parameters = [...new Map(all.map((parameter) => [`${parameter.in} ${parameter.name}`, parameter])).values()];
  if (document.isSwagger) return fromSwagger(document, operation, parameters);
  const servers = [operation, item, document.root].flatMap((holder) => itemsOf(holder.servers));
  return { summary: item.summary, description: item.description, ...operation, parameters, servers };
}

function readOperation(document: Document, place: Place, given: JsonObject): Operation {
  const { method, path } = place;
  if (method === "TRACE") throw new Error("TRACE cannot be sent");
  const [schemas, args] = [new SchemaBuilder(document, "input"), new Arguments()];
  const parameters = readParameters(document, path, given.parameters as JsonObject[], schemas, args);
  const requestBody = document.resolve(given.requestBody);
  const takesBody = method !== "GET" && method !== "HEAD";
  if (!takesBody && requestBody.required) throw new Error(`a ${method} request cannot have a body`);
  const body = takesBody ? readBody(document, requestBody, schemas, args) : undefined;

  const title = prose(given.summary, TITLE_LENGTH);
  const lines = new Set([title, prose(given.description, DESCRIPTION_LENGTH)].filter(Boolean));
  const description = `${[...lines].join("\n") || `${method} ${path}`}${given.deprecated ? "\nDeprecated." : ""}`;
  const server = serverOf(document, given.servers);
  const group = prose(itemsOf(given.tags)[0], TITLE_LENGTH);
  return { ...place, server, title, group, description, input: schemas.finish(args.schema), parameters, body };
}

/** The first server that has a full address. A relative one starts at the document's own, if it was downloaded. */
function serverOf(document: Document, servers: unknown): string | undefined {
  const addresses = (itemsOf(servers).length > 0 ? itemsOf(servers) : [{ url: "/" }]).map((server) => {
    const { url, variables } = document.resolve(server);
    const fill = (whole: string, name: string): string =>
      String(ownMember(ownMember(variables, name), "default") ?? whole);
    const filled = String(url).replace(/\{([^}]+)\}/g, fill);
    return filled.includes("{") ? "" : (URL.parse(filled, document.url.href)?.href ?? "");
  });
  return addresses.find(isWebAddress);
}

/** Only typed clients use the response's schema, so one that cannot be read is no reason to lose the operation. */
function readResponse(document: Document, { responses }: JsonObject): { accept?: string; output?: JsonSchema } {
  try {
    const successes = membersOf(responses).filter(([status]) => status.startsWith("2"));
    const media = successes.flatMap(([, response]) => chooseMedia(document, document.resolve(response).content) ?? []);
    const [first] = media;
    if (!first) return {};
    const accept = isHeaderValue(first.type) ? first.type : undefined;
    if (media.some(({ encoding }) => encoding !== "json")) return { accept };
    const schemas = new SchemaBuilder(document, "output");
    const branches = media.map(({ details }) => details.schema);
    return { accept, output: schemas.finish(schemas.convert(branches.length > 1 ? { anyOf: branches } : branches[0])) };
  } catch {
    return {};
  }
}
