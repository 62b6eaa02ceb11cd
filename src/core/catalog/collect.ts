import type { ToolNames } from "../extension/events.js";
import type { Extension } from "../extension/extension.js";
import { SetupError } from "../protocol/errors.js";
import { isObject, isPlainObject, type JsonObject } from "../protocol/json.js";
import { preview } from "../schema/explain.js";
import { type AnyFunction, type Budget, DEFINITION, type Definition, defineFunction } from "./definition.js";
import { type ListedTool, resolveTool } from "./resolve.js";

export const SOURCE = Symbol.for("golem-agent-sdk.source");
export const CATALOG = Symbol.for("golem-agent-sdk.catalog");

const ACCEPTED = "Use a function, a tool(), or an array or object of them.";

/** Tools that come and go by themselves, such as an MCP server's. */
export interface ToolSource {
  /** Awaited while the extension loads, for what must stop its start if it fails. */
  prepare?(): Promise<unknown>;
  /** Resolves once every first attempt to get tools has ended. `replace` swaps some of them for others. */
  open(replace: (old: Definition[], fresh: Definition[]) => Promise<void>): Promise<void>;
  close(): Promise<void>;
  /** The names of all its tools, also those that are left out. `undefined` while it does not know them. */
  namesOfAll?(): ToolNames[] | undefined;
}

/** A tool set, as another that lists it sees it. */
export interface InnerSet {
  /** Gives its tools to the other set, unless that would lose a guard or a change. */
  handOver?(): { tools: unknown; budget: Budget } | undefined;
}

export interface Collection {
  tools: ListedTool[];
  sources: { source: ToolSource; groups: string[]; budget: Budget }[];
}

/** Flattens any accepted arrangement of tools. Keys are names, and the keys above them are groups. */
export function collectTools(
  extension: Extension,
  root: unknown,
  budget: Budget,
  outer: string[] = [],
  rootPlace = "tools",
): Collection {
  const collection: Collection = { tools: [], sources: [] };
  const { signatures } = extension;

  function visit(value: unknown, groups: string[], key: string | undefined, place: string, holder?: object): void {
    const marks = Object(value) as { [DEFINITION]?: Definition; [SOURCE]?: ToolSource; [CATALOG]?: InnerSet };
    const inner = key === undefined ? groups : [...groups, key];
    // A module that a test has mocked throws when a member that it lacks is read.
    if (DEFINITION in marks && marks[DEFINITION]) {
      collection.tools.push(
        resolveTool(extension, marks[DEFINITION], { groups, key, place, budget, labels: signatures.listed(value) }),
      );
    } else if (SOURCE in marks && marks[SOURCE])
      collection.sources.push({ source: marks[SOURCE], groups: inner, budget });
    else if (CATALOG in marks) visitSet(marks[CATALOG], inner, place);
    else if (typeof value === "function") {
      collection.tools.push(
        resolveTool(extension, defineFunction(value as AnyFunction, {}, holder), { groups, key, place, budget }),
      );
    } else if (Array.isArray(value)) {
      for (const [index, item] of value.entries()) visit(item, inner, undefined, `${place}[${index}]`);
    } else if (isPlainObject(value)) {
      for (const [name, item] of Object.entries(value)) {
        visit(item, inner, name === "default" ? undefined : name, `${place}.${name}`, value);
      }
    } else if (isObject(value)) visitInstance(value, inner, place);
    else throw new SetupError(`${place} is ${preview(value)}, not a tool. ${ACCEPTED}`);
  }

  function visitSet(set: InnerSet | undefined, groups: string[], place: string): void {
    const given = set?.handOver?.();
    if (!given) {
      throw new SetupError(
        `${place} is a toolset inside another. List its tools instead. Only one whose options are just \`search\` and \`maxResult\` can be there.`,
      );
    }
    const { tools, sources } = collectTools(extension, given.tools, { ...budget, ...given.budget }, groups, place);
    collection.tools.push(...tools);
    collection.sources.push(...sources);
  }

  function visitInstance(instance: JsonObject, groups: string[], place: string): void {
    const methods = signatures.methodsOf(instance);
    if (!methods?.size) {
      const fix = methods
        ? "Put a JSDoc comment on each public method that is to be one."
        : `${ACCEPTED} An instance must be listed where its type is known, as in { cart: new Cart() }.`;
      throw new SetupError(`${place} is an instance of ${instance.constructor?.name}, not a tool. ${fix}`);
    }
    for (const [key, signature] of methods) {
      const method = instance[key];
      if (typeof method !== "function") continue;
      const definition = { ...defineFunction(method as AnyFunction, {}, instance), signature };
      collection.tools.push(resolveTool(extension, definition, { groups, key, place: `${place}.${key}`, budget }));
    }
  }

  visit(root, outer, undefined, rootPlace);
  return collection;
}
