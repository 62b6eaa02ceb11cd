import type { Arguments } from "../../core/call/types.js";
import { jsonOf } from "../../core/protocol/digits.js";
import { ToolError } from "../../core/protocol/errors.js";
import { isPlainObject } from "../../core/protocol/json.js";
import { ownMember } from "../../core/protocol/natives.js";
import { invalidArguments } from "../../core/schema/explain.js";
import { alternativesOf, propertiesOf } from "../../core/schema/walk.js";
import { listed } from "../../core/util/text.js";
import { type Content, encodeBody } from "./body.js";
import type { Access } from "./credentials.js";
import { isUpdate, type Operation, type Parameter } from "./operations.js";
import { isFixed, isHeaderValue, type Service } from "./service.js";
import { encode, inFormStyle, inSimpleStyle, joinPairs, type Pair } from "./styles.js";

export interface ApiCall extends Access {
  /** The tool's. */
  name: string;
  operation: Operation;
  args: Arguments;
  signal: AbortSignal;
}

export interface ApiRequest {
  url: URL;
  method: string;
  /** All but the body's type. */
  headers: Record<string, string>;
  body: Content | undefined;
}

/** A proxy may decode `%2F` before it resolves `..`, so escaping alone would not keep a value within its segment. */
const CLIMBS = /(^|[\\/])\.\.([\\/;]|$)/;

export async function requestOf(call: ApiCall): Promise<ApiRequest> {
  return { url: urlOf(call), method: call.operation.method, headers: headersOf(call), body: await bodyOf(call) };
}

/** The parameters of one place that have been given. */
function givenIn({ operation, args, filled }: ApiCall, place: Parameter["in"]): [Parameter, unknown][] {
  return operation.parameters.flatMap((parameter) => {
    const value = ownMember(filled, parameter.argument) ?? ownMember(args, parameter.argument);
    if (parameter.in !== place || value === undefined || (value === null && !parameter.isJson)) return [];
    return [[parameter, parameter.isJson ? jsonOf(value) : value]];
  });
}

function pairsIn(call: ApiCall, place: "query" | "cookie"): Pair[] {
  return givenIn(call, place).flatMap(([parameter, value]) => {
    const pairs = inFormStyle(parameter.name, value, parameter);
    const [fixed] = pairs.find(([name]) => isFixed(call.service, { in: place, name })) ?? [];
    if (fixed === undefined) return pairs;
    throw invalidArguments(call.name, [`${parameter.argument} cannot set ${JSON.stringify(fixed)}. Leave that out`]);
  });
}

function urlOf(call: ApiCall): URL {
  const { operation, service } = call;
  const url = baseOf(service, operation);
  const [template = "", ownQuery] = operation.path.replace(/#.*/, "").split("?");
  const segments = template.split("/").map((segment) => (segment.includes("{") ? fill(call, segment) : segment));
  url.pathname = url.pathname.replace(/\/+$/, "") + segments.join("/");
  const queries = [url.search.slice(1), service.query, ownQuery, joinPairs(pairsIn(call, "query"), "&")];
  url.search = queries.filter(Boolean).join("&");
  return url;
}

/** A path in `baseUrl` stands for that of the document's server, perhaps behind a proxy's prefix. */
function baseOf({ label, baseUrl, isOriginOnly }: Service, { server, basePath, usualPath }: Operation): URL {
  if (!baseUrl && server) return new URL(server);
  if (!baseUrl) throw new ToolError(`${label} has no address. Its author has to set "baseUrl".`);
  const url = new URL(baseUrl.origin);
  const given = baseUrl.pathname.replace(/\/+$/, "");
  if (isOriginOnly) url.pathname = basePath ?? "";
  else if (given === "" || usualPath === undefined) url.pathname = given;
  else url.pathname = (given.endsWith(usualPath) ? given.slice(0, given.length - usualPath.length) : "") + basePath;
  return url;
}

function fill(call: ApiCall, segment: string): string {
  const given = givenIn(call, "path");
  const filled = segment.replace(/\{([^}]+)\}/g, (_whole, name: string) => {
    const [parameter, value] = given.find(([one]) => one.name === name) ?? [];
    return parameter ? inSimpleStyle(name, value, parameter, encode) : "";
  });
  if (filled !== "" && filled !== "." && !CLIMBS.test(filled.replace(/%(2F|5C|3B)/g, "/"))) return filled;
  throw invalidArguments(call.name, [`${segment} is one part of a path, so it cannot be empty or ".", or have ".."`]);
}

function headersOf(call: ApiCall): Record<string, string> {
  const { accept } = call.operation;
  const own = givenIn(call, "header").map(([parameter, value]) => {
    const text = inSimpleStyle(parameter.name, value, parameter, String);
    if (isHeaderValue(text)) return [parameter.name.toLowerCase(), text];
    throw invalidArguments(call.name, [
      `${parameter.argument} goes in a header, so it must be one line of Latin-1 text`,
    ]);
  });
  const cookie = joinPairs(pairsIn(call, "cookie"), "; ");
  return { ...(accept && { accept }), ...Object.fromEntries(own), ...(cookie && { cookie }), ...call.service.headers };
}

async function bodyOf(call: ApiCall): Promise<Content | undefined> {
  const { name, operation, args, filled } = call;
  const { body, parameters, method } = operation;
  if (!body) return undefined;
  const encoded = (value: unknown): Promise<Content> => encodeBody(body, value, isUpdate(method, body));
  refuseOverride(call, body.argument);
  if (body.argument) return args[body.argument] === undefined ? undefined : encoded(args[body.argument]);
  const all = { ...args, ...filled };
  const members = Object.entries(all).filter(
    ([key, value]) => value !== undefined && !parameters.some(({ argument }) => argument === key),
  );
  if (members.length === 0 && !body.isRequired) return undefined;
  const missing = (body.required ?? []).filter((key) => !Object.hasOwn(all, key));
  if (missing.length > 0) throw invalidArguments(name, [`${listed(missing)} must come with ${members[0]?.[0]}`]);
  return encoded(Object.fromEntries(members));
}

/** Frameworks read a body's keys before the query's, and `_method` before the request's own method. */
function refuseOverride({ name, operation: { input }, service, args }: ApiCall, argument: string | undefined): void {
  const [schema, value] = argument ? [propertiesOf(input)[argument], args[argument]] : [input, args];
  const isListed = (key: string): boolean =>
    alternativesOf(input, schema).some((one) => Object.hasOwn(propertiesOf(one), key));
  const overrides = (key: string): boolean => key === "_method" || isFixed(service, { in: "query", name: key });
  const key = Object.keys(isPlainObject(value) ? value : {}).find((one) => overrides(one) && !isListed(one));
  if (key !== undefined) throw invalidArguments(name, [`the body cannot set ${JSON.stringify(key)}. Leave that out`]);
}
