import { resolve } from "node:path";
import type { ToolNames } from "../../core/call/rules.js";
import type { Arguments, ToolContext } from "../../core/call/types.js";
import { type Definition, defineFunction } from "../../core/catalog/definition.js";
import type { Extension } from "../../core/extension/extension.js";
import { SetupError } from "../../core/protocol/errors.js";
import { RESULT_BYTES } from "../../core/protocol/limits.js";
import { matchesAny, TOOL_NAME_LENGTH, withSuffix, withValidCharacters } from "../../core/protocol/names.js";
import { propertiesOf, requiredOf } from "../../core/schema/walk.js";
import { shorten } from "../../core/util/text.js";
import { fromSource, isIncluded, searchNameOf } from "../sources/config.js";
import { type Api, type Apis, isWebAddress } from "./config.js";
import type { Operation } from "./operations.js";
import { isFixed, type Service, serviceOf } from "./service.js";
import { operationsOf, type Stored } from "./store.js";

/** More operations than this go behind a search. */
const OFFERED = 40;
const WARNINGS = 10;

export interface ApiTools {
  tools: Definition[];
  /** Of every operation, whether or not it is offered. */
  names: ToolNames[];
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
    const stored = await operationsOf(extension.log, folder, api.spec);
    noteFiles(Object.keys(stored.inputs));
    refuseForeignServers(api, service, stored);
    for (const problem of problemsOf(api, service, stored)) extension.log.warn(`${service.label}: ${problem}`);
    const names = [...stored.operations, ...stored.leftOut].map(({ id }) => ({
      name: withValidCharacters(`${name}_${id}`),
      source: { name, tool: id },
    }));
    return { tools: toolsOfApi(name, api, service, stored), names };
  });
  const read = await Promise.all(reading);
  return { tools: read.flatMap(({ tools }) => tools), names: read.flatMap(({ names }) => names) };
}

/** Whoever serves a document can change it, so it must not choose where the author's headers go. */
function refuseForeignServers(api: Api, { label, baseUrl, headers }: Service, { operations }: Stored): void {
  if (baseUrl || !isWebAddress(api.spec) || Object.keys(headers).length === 0) return;
  const { origin } = new URL(api.spec);
  const servers = operations.flatMap(({ id, server }) => (server && isIncluded(api, id) ? [server] : []));
  const foreign = servers.find((server) => !URL.canParse(server) || new URL(server).origin !== origin);
  if (foreign === undefined) return;
  throw new SetupError(
    `${label}: its document comes from ${origin}, and would send your headers to ${JSON.stringify(shorten(foreign, 200))}. ` +
      'Set "baseUrl" to the address that may have them.',
  );
}

function toolsOfApi(name: string, api: Api, service: Service, { summary, operations, outputOf }: Stored): Definition[] {
  const count = operations.filter(({ id }) => isIncluded(api, id)).length;
  const search = searchNameOf(name, api.search ?? count > OFFERED);
  const defaults = { maxResult: RESULT_BYTES, search };
  // Of all the operations, so that a name does not depend on `include`.
  const names = toolNamesOf(name, operations, search);
  return operations.flatMap((operation, index) => {
    if (!isIncluded(api, operation.id)) return [];
    const tool = defineOperation(names[index] as string, withoutFixed(service, operation), service);
    const about = { group: operation.group, service: { summary }, output: () => outputOf(index) };
    return { ...tool, ...fromSource(name, service.label, operation.id, api), ...about, defaults };
  });
}

function defineOperation(name: string, operation: Operation, service: Service): Definition {
  const { method, title, description, input } = operation;
  const run = async (args: Arguments, { signal }: ToolContext): Promise<unknown> =>
    (await import("./send.js")).send({ name, operation, service, args, signal });
  const hints = {
    readOnly: method === "GET" || method === "HEAD",
    destructive: method === "DELETE" || undefined,
    idempotent: method === "PUT" || method === "DELETE" || undefined,
    openWorld: true,
  };
  return { ...defineFunction(run, { name, title, description, ...hints }), input, isInputUsable: true };
}

function withoutFixed(service: Service, operation: Operation): Operation {
  const fixed = operation.parameters.filter((parameter) => isFixed(service, parameter));
  if (fixed.length === 0) return operation;
  const isOpen = (key: string): boolean => !fixed.some(({ argument }) => argument === key);
  const { input, parameters } = operation;
  const properties = Object.fromEntries(Object.entries(propertiesOf(input)).filter(([key]) => isOpen(key)));
  return {
    ...operation,
    input: { ...input, properties, required: requiredOf(input).filter(isOpen) },
    parameters: parameters.filter(({ argument }) => isOpen(argument)),
  };
}

function* problemsOf(api: Api, { baseUrl }: Service, { operations, leftOut }: Stored): Generator<string> {
  const wanted = leftOut.filter(({ id }) => isIncluded(api, id));
  for (const { id, reason } of wanted.slice(0, WARNINGS)) yield `left out ${id}: ${reason}.`;
  if (wanted.length > WARNINGS) yield `left out ${wanted.length - WARNINGS} more operations.`;
  const ids = [...operations, ...leftOut].map(({ id }) => id);
  if (ids.length === 0) yield "its document has no operations.";
  for (const list of ["include", "exclude"] as const) {
    for (const pattern of (api[list] ?? []).filter((one) => !ids.some((id) => matchesAny([one], id))))
      yield `${JSON.stringify(pattern)} in "${list}" matches no operation id. They look like ${JSON.stringify(ids[0])}.`;
  }
  if (!baseUrl && operations.some(({ id, server }) => !server && isIncluded(api, id)))
    yield 'its document does not say where the API is, so calls will fail. Set "baseUrl".';
}

/**
 * `<api>_<operationId>` for each operation, with a suffix where that is too long or is taken. An id that is valid as it
 * is goes before one that only becomes the same name.
 */
function toolNamesOf(api: string, operations: Operation[], search: string | undefined): string[] {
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
