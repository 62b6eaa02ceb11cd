import type { Arguments } from "../../core/call/types.js";
import { ToolError } from "../../core/protocol/errors.js";
import { ownMember } from "../../core/protocol/natives.js";
import { invalidArguments } from "../../core/schema/explain.js";
import { listed } from "../../core/util/text.js";
import { type Content, encodeBody } from "./body.js";
import type { Operation, Parameter } from "./operations.js";
import { isFixed, isHeaderValue, type Service } from "./service.js";
import { encode, inFormStyle, inSimpleStyle, joinPairs, jsonOf, type Pair } from "./styles.js";

export interface ApiCall {
  /** The tool's. */
  name: string;
  operation: Operation;
  service: Service;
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
function givenIn({ operation, args }: ApiCall, place: Parameter["in"]): [Parameter, unknown][] {
  return operation.parameters.flatMap((parameter) => {
    const value = ownMember(args, parameter.argument);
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
  const base = service.baseUrl ?? operation.server;
  if (!base) throw new ToolError(`${service.label} has no address. Its author has to set "baseUrl".`);
  const url = new URL(base);
  const [template = "", ownQuery] = operation.path.replace(/#.*/, "").split("?");
  const segments = template.split("/").map((segment) => (segment.includes("{") ? fill(call, segment) : segment));
  url.pathname = url.pathname.replace(/\/+$/, "") + segments.join("/");
  url.search = [url.search.slice(1), ownQuery, joinPairs(pairsIn(call, "query"), "&")].filter(Boolean).join("&");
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

async function bodyOf({ name, operation: { body, parameters }, args }: ApiCall): Promise<Content | undefined> {
  if (!body) return undefined;
  if (body.argument) return args[body.argument] === undefined ? undefined : encodeBody(body, args[body.argument]);
  const members = Object.entries(args).filter(([key]) => !parameters.some(({ argument }) => argument === key));
  if (members.length === 0 && !body.isRequired) return undefined;
  const missing = (body.required ?? []).filter((key) => !Object.hasOwn(args, key));
  if (missing.length > 0) throw invalidArguments(name, [`${listed(missing)} must come with ${members[0]?.[0]}`]);
  return encodeBody(body, Object.fromEntries(members));
}
