import { resolve } from "node:path";
import type { Arguments, ToolContext } from "../../core/call/types.js";
import { type Definition, defineFunction } from "../../core/catalog/definition.js";
import type { ToolNames } from "../../core/extension/events.js";
import type { Extension } from "../../core/extension/extension.js";
import { SetupError } from "../../core/protocol/errors.js";
import { RESULT_BYTES } from "../../core/protocol/limits.js";
import { matchesAny, TOOL_NAME_LENGTH, withSuffix, withValidCharacters } from "../../core/protocol/names.js";
import {
  KEEPS_DIGITS,
  OF_API,
  OPEN_EXCEPT,
  propertiesOf,
  requiredOf,
  schemaForModels,
} from "../../core/schema/walk.js";
import { shorten } from "../../core/util/text.js";
import { fromSource, isIncluded, searchNameOf } from "../sources/config.js";
import { accountOf } from "./account.js";
import { type Api, type Apis, isWebAddress } from "./config.js";
import { type Access, accessTo } from "./credentials.js";
import { isRead, isSafe, type Operation, type Route } from "./operations.js";
import { isFixed, type Service, serviceOf } from "./service.js";
import { operationsOf, type Stored } from "./store.js";

/** More operations than this, or more characters of them, go behind a search. */
const OFFERED = 40;
const OFFERED_LENGTH = 40_000;
const WARNINGS = 10;

export interface ApiTools {
  tools: Definition[];
  /** Of every operation, whether or not it is offered. */
  names: ToolNames[];
}

interface Included extends Access {
  operation: Operation;
}

export async function toolsOfApis(extension: Extension, folder: string, apis: Apis): Promise<ApiTools> {
  const noteFiles = (paths: string[]): void =>
    void extension.events.emit(
      "files-read",
      paths.map((path) => resolve(folder, path)),
    );
  const reading = Object.entries(apis).map(async ([name, api]) => {
    const service = serviceOf(extension, name, api);
    if (!isWebAddress(api.spec)) noteFiles([api.spec]);
    const stored = await operationsOf(extension.log, folder, api);
    noteFiles(Object.keys(stored.inputs));
    const included = new Map<Route, Included>();
    for (const operation of stored.operations.filter(isRead).filter(({ id }) => isIncluded(api, id)))
      included.set(operation, { operation, ...accessTo(operation, service, stored.schemes) });
    refuseMisplacedCredentials(api, service, [...included.values()]);
    const described = {
      spec: api.spec,
      schemes: stored.schemes ?? {},
      operations: [...included.keys()] as Operation[],
    };
    const account = service.oauth && included.size > 0 ? accountOf(name, service, service.oauth, described) : undefined;
    for (const one of included.values()) one.account = account;
    for (const problem of problemsOf(api, service, stored, [...included.values()]))
      extension.log.warn(`${service.label}: ${problem}`);
    const names = [...stored.operations, ...stored.leftOut].map(({ id }) => ({
      name: withValidCharacters(`${name}_${id}`),
      source: { name, tool: id },
    }));
    return { tools: toolsOfApi(name, api, stored, included), names };
  });
  const read = await Promise.all(reading);
  return { tools: read.flatMap(({ tools }) => tools), names: read.flatMap(({ names }) => names) };
}

/** Whoever serves a document can change it, so it must not choose where the author's credentials go. */
function refuseMisplacedCredentials(api: Api, given: Service, included: Included[]): void {
  const { label, baseUrl, headers, key, oauth } = given;
  const isKeyUsed = ({ service, filled }: Included): boolean =>
    service !== given || Object.values(filled).includes(key);
  if (key !== undefined && included.length > 0 && !included.some(isKeyUsed)) {
    throw new SetupError(
      `${label}: its document has no place for "key" that "headers" and "baseUrl" leave free. ` +
        `Put the key in "headers", such as { "Authorization": "Bearer \${API_KEY}" }.`,
    );
  }
  const sent = oauth ? "tokens" : key !== undefined ? "key" : Object.keys(headers).length > 0 && "headers";
  if (baseUrl || !isWebAddress(api.spec) || !sent) return;
  const { origin } = new URL(api.spec);
  const servers = included.flatMap(({ operation }) => operation.server ?? []);
  const foreign = servers.find((server) => URL.parse(server)?.origin !== origin);
  if (foreign === undefined) return;
  throw new SetupError(
    `${label}: its document comes from ${origin}, and would send your ${sent} to ` +
      `${JSON.stringify(shorten(foreign, 200))}. Set "baseUrl" to the address that may have ${sent === "key" ? "it" : "them"}.`,
  );
}

function toolsOfApi(name: string, api: Api, stored: Stored, included: Map<Route, Included>): Definition[] {
  const { summary, operations, outputOf } = stored;
  const search = searchNameOf(name, api.search ?? areTooMany([...included.values()]));
  const defaults = { maxResult: RESULT_BYTES, search };
  // Of all the operations, so that a name does not depend on `include`.
  const names = toolNamesOf(name, operations, search);
  return operations.flatMap((route, index) => {
    const one = included.get(route);
    if (!one) return [];
    const tool = defineOperation(names[index] as string, withoutFixed(one), one);
    const about = { group: one.operation.group, service: { summary }, output: () => outputOf(index) };
    return { ...tool, ...fromSource(name, one.service.label, route.id, api), ...about, defaults };
  });
}

function areTooMany(included: Included[]): boolean {
  if (included.length > OFFERED) return true;
  const shown = included.map(({ operation }) => [operation.description, schemaForModels(operation.input)]);
  return JSON.stringify(shown).length > OFFERED_LENGTH;
}

function defineOperation(name: string, operation: Operation, access: Access): Definition {
  const { method, title, description, input } = operation;
  const run = async (args: Arguments, { signal }: ToolContext): Promise<unknown> =>
    (await import("./send.js")).send({ ...access, name, operation, args, signal });
  const hints = {
    readOnly: isSafe(method),
    destructive: method === "DELETE" || undefined,
    idempotent: method === "PUT" || method === "DELETE" || undefined,
    openWorld: true,
  };
  const definition = defineFunction(run, { name, title, description, ...hints });
  return { ...definition, input: { ...input, [OF_API]: true, [KEEPS_DIGITS]: true }, isInputUsable: true };
}

/** Without the arguments that the configuration sets. A body that takes unlisted keys does not take these. */
function withoutFixed({ operation, service, filled }: Included): Operation {
  const { input, parameters } = operation;
  const fixed = parameters.filter((parameter) => isFixed(service, parameter));
  const closed = [...fixed.map(({ argument }) => argument), ...Object.keys(filled)];
  if (closed.length === 0) return operation;
  const isOpen = (key: string): boolean => !closed.includes(key);
  const properties = Object.fromEntries(Object.entries(propertiesOf(input)).filter(([key]) => isOpen(key)));
  const exceptions = (input[OPEN_EXCEPT] as string[] | undefined)?.concat(closed);
  return {
    ...operation,
    input: { ...input, properties, required: requiredOf(input).filter(isOpen), [OPEN_EXCEPT]: exceptions },
    parameters: parameters.filter((parameter) => !fixed.includes(parameter)),
  };
}

function* problemsOf(
  api: Api,
  { baseUrl }: Service,
  { operations, leftOut }: Stored,
  included: Included[],
): Generator<string> {
  const wanted = leftOut.filter(({ id }) => isIncluded(api, id));
  for (const { id, reason } of wanted.slice(0, WARNINGS)) yield `left out ${id}: ${reason}.`;
  if (wanted.length > WARNINGS) yield `left out ${wanted.length - WARNINGS} more operations.`;
  const ids = [...operations, ...leftOut].map(({ id }) => id);
  if (ids.length === 0) yield "its document has no operations.";
  for (const list of ["include", "exclude"] as const) {
    for (const pattern of (api[list] ?? []).filter((one) => !ids.some((id) => matchesAny([one], id))))
      yield `${JSON.stringify(pattern)} in "${list}" matches no operation id. They look like ${JSON.stringify(ids[0])}.`;
  }
  if (!baseUrl && included.some(({ operation }) => !operation.server))
    yield 'its document does not say where the API is, so calls will fail. Set "baseUrl".';
  const lack = included.find((one) => one.lack)?.lack;
  if (lack) yield lack;
}

/**
 * `<api>_<operationId>` for each operation, with a suffix where that is too long or is taken. An id that is valid as it
 * is goes before one that only becomes the same name.
 */
function toolNamesOf(api: string, operations: Route[], search: string | undefined): string[] {
  const taken = new Set(search ? [`${search}_search`, `${search}_call`] : []);
  const exact = new Set(operations.map(({ id }) => `${api}_${id}`));
  return operations.map(({ id, method, path }) => {
    const name = withValidCharacters(`${api}_${id}`);
    const isFree = !taken.has(name) && (name === `${api}_${id}` || !exact.has(name));
    if (!isFree || name.length > TOOL_NAME_LENGTH) return withSuffix(name, [api, method, path]);
    taken.add(name);
    return name;
  });
}
