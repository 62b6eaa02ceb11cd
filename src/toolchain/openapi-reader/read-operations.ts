import type { JsonObject } from "../../core/protocol/json.js";
import type { JsonSchema } from "../../core/protocol/wire.js";
import { propertiesOf } from "../../core/schema/walk.js";
import { describeThrown } from "../../core/util/thrown.js";
import { FORMAT, type Operation, type Operations, type Route } from "../../features/openapi/operations.js";
import { isHeaderName, isHeaderValue } from "../../features/openapi/service.js";
import { Arguments } from "./arguments.js";
import { chooseMedia, type Document, itemsOf, membersOf } from "./document.js";
import { prose } from "./keywords.js";
import { readBody, withBodyOpen } from "./read-body.js";
import { readParameters } from "./read-parameters.js";
import { SchemaBuilder, withoutAbsent } from "./schemas.js";
import { credentialNamesIn, isCredential, readRequirements, readSchemes } from "./security.js";
import { serverOf } from "./servers.js";
import { fromSwagger, serversOfSwagger } from "./swagger.js";

const METHODS = ["get", "put", "post", "delete", "options", "head", "patch", "trace", "query"];
const TITLE_LENGTH = 200;
const DESCRIPTION_LENGTH = 800;

export interface Reading extends Omit<Operations, "format" | "inputs"> {
  outputs: (JsonSchema | undefined)[];
}

/** The text of a stored file. */
export function storedForm({ outputs, ...read }: Reading, inputs: Operations["inputs"]): string {
  const first: Operations = { format: FORMAT, inputs, ...read };
  return `${JSON.stringify(first)}\n${JSON.stringify(outputs)}\n`;
}

/** The schemas are nearly all of the work, so they are read only for the operations that are wanted. */
export function readOperations(document: Document, isWanted: (id: string) => boolean): Reading {
  const { title, description } = document.resolve(document.root.info);
  const summary = prose([title, description].filter((text) => typeof text === "string").join(": "), TITLE_LENGTH);
  const reading: Reading = { summary, schemes: readSchemes(document), operations: [], leftOut: [], outputs: [] };
  function attempt(id: string, read: () => void): void {
    try {
      read();
    } catch (error) {
      reading.leftOut.push({ id, reason: describeThrown(error) });
    }
  }
  const found = new Map<Route, JsonObject>();
  function findIn(path: string, item: JsonObject): void {
    const usual = Object.entries(item).flatMap(([key, value]) =>
      METHODS.includes(key) ? [[key.toUpperCase(), value]] : [],
    );
    for (const [method, value] of [...usual, ...membersOf(item.additionalOperations)] as [string, unknown][]) {
      const written = document.resolve(value);
      const words = [method.toLowerCase(), ...(path.match(/[\p{L}\p{N}]+/gu) ?? [])];
      const id = String(written.operationId || words.join("_"));
      attempt(id, () => found.set({ id, method, path }, withInherited(document, item, written)));
    }
  }
  for (const [path, item] of [document.root.paths, document.root["x-ms-paths"]].flatMap(membersOf))
    attempt(path, () => findIn(path.replace(/^\/?/, "/"), document.resolve(item)));

  const credentialNames = credentialNamesIn(document, [...found.values()]);
  for (const [route, given] of found) {
    attempt(route.id, () => {
      const operation = isWanted(route.id) ? readOperation(document, route, given, credentialNames) : undefined;
      const { accept, output } = operation ? readResponse(document, given) : {};
      reading.operations.push(operation ? { ...operation, accept } : route);
      reading.outputs.push(route.method === "HEAD" ? undefined : output);
    });
  }
  return reading;
}

/** An operation with what it inherits from its path, in OpenAPI 3's terms. */
function withInherited(document: Document, item: JsonObject, operation: JsonObject): JsonObject {
  const all = [...itemsOf(item.parameters), ...itemsOf(operation.parameters)].map((one) => document.resolve(one));
  const parameters = [...new Map(all.map((parameter) => [`${parameter.in} ${parameter.name}`, parameter])).values()];
  if (document.isSwagger) return fromSwagger(document, operation, parameters);
  const servers = [operation, item].flatMap((holder) => itemsOf(holder.servers));
  return { summary: item.summary, description: item.description, ...operation, parameters, servers };
}

function readOperation(document: Document, route: Route, given: JsonObject, credentialNames: Set<string>): Operation {
  const { method, path } = route;
  if (/^(TRACE|TRACK|CONNECT)$/i.test(method) || !isHeaderName(method)) throw new Error(`${method} cannot be sent`);
  const [schemas, args] = [new SchemaBuilder(document, "input"), new Arguments()];
  const parameters = readParameters(document, path, given.parameters as JsonObject[], schemas, args);
  const requestBody = document.resolve(given.requestBody);
  const takesBody = method !== "GET" && method !== "HEAD";
  if (!takesBody && requestBody.required) throw new Error(`a ${method} request cannot have a body`);
  const body = takesBody ? readBody(document, requestBody, schemas, args) : undefined;
  const whole = schemas.finish(args.schema);
  const input = withoutAbsent(body ? withBodyOpen(whole, method, body, parameters) : whole);

  const title = prose(given.summary, TITLE_LENGTH);
  const lines = new Set([title, prose(given.description, DESCRIPTION_LENGTH)].filter(Boolean));
  const description = `${[...lines].join("\n") || `${method} ${path}`}${given.deprecated ? "\nDeprecated." : ""}`;
  const group = prose(itemsOf(given.tags)[0], TITLE_LENGTH);
  const { root } = document;
  const server = serverOf(
    document,
    itemsOf(given.servers),
    document.isSwagger ? serversOfSwagger(document, given) : root.servers,
  );
  const credentials = Object.keys(propertiesOf(input)).filter((argument) => {
    const parameter = parameters.find((one) => one.argument === argument);
    const name = parameter?.name ?? argument;
    const { description } = propertiesOf(input)[argument] as JsonSchema;
    return parameter?.in !== "path" && credentialNames.has(name) && isCredential({ name, description });
  });
  const access = {
    security: readRequirements(given.security ?? root.security),
    credentials: credentials.length > 0 ? credentials : undefined,
  };
  return { ...route, ...server, ...access, title, group, description, input, parameters, body };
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
    const output = schemas.convert(branches.length > 1 ? { anyOf: branches } : branches[0]);
    return { accept, output: withoutAbsent(schemas.finish(output)) };
  } catch {
    return {};
  }
}
