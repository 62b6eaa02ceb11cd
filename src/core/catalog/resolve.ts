import { types } from "node:util";
import { rulesFor } from "../call/rules.js";
import { withStdinArgument } from "../call/stdin.js";
import type { ResolvedTool } from "../call/tool.js";
import type { Arguments, ToolContext, ToolSurface } from "../call/types.js";
import type { Extension } from "../extension/extension.js";
import { ALL_ARGUMENTS, CONTEXT, GENERATOR, LEFT_OUT, type Signature, type Slot } from "../extension/signatures.js";
import { SetupError } from "../protocol/errors.js";
import { TOOL_TIMEOUT_MS } from "../protocol/limits.js";
import { toolNameProblem } from "../protocol/names.js";
import { ownMember } from "../protocol/natives.js";
import type { JsonSchema, ToolDef } from "../protocol/wire.js";
import { readSchema } from "../schema/input.js";
import { propertiesOf, schemaForModels } from "../schema/walk.js";
import type { Budget, Definition } from "./definition.js";
import { LiveDescription } from "./description.js";

/** A tool in its place in a tool set. */
export interface ListedTool extends ResolvedTool {
  path: string[];
  description: string | LiveDescription;
  /** Where it is written, for messages. */
  at: string | undefined;
  /** `input` as the model sees it. */
  parameters: JsonSchema;
  output: Definition["output"];
  /** The name of the search that it is behind. A model is not shown it, but finds it there. */
  search: string | undefined;
  /** For a `_search` or `_call` tool: the name of its search. */
  offers?: string;
  options: Definition;
}

/** Without `parameters`, they are made from `input`. */
type Shape = Pick<ListedTool, "input" | "library"> & { parameters?: JsonSchema; slots: Slot[] };

/** Where a tool sits among the tools. */
interface Position {
  budget?: Budget;
  groups?: string[];
  key?: string;
  /** Such as `tools[0]`. */
  place?: string;
  /** The names and comments at the places that make or list a `tool()`. */
  labels?: Signature[];
}

const UNTRACEABLE =
  "neither its source nor its type can be traced, so its parameters are unknown. That is so for an instance's method " +
  "that is listed without its instance, for a function that is made or chosen at run time, and for code that `golem` " +
  "did not load. List the instance, bind the method, write a typed function that calls it, or use tool({ input, run }). " +
  'In a test, add the plugin from "golem-agent-sdk/vitest" to vitest.config.ts.';

export function resolveTool(extension: Extension, options: Definition, position: Position = {}): ListedTool {
  const { groups = [], key, place, labels = [] } = position;
  const budget = { ...options.defaults, ...position.budget };
  const signature = options.signature ?? extension.signatures.of(options.run);
  const written = signature ? signature.name : options.run.name.replace(/^(run|args)$/, "");
  // A function that is named after the option that holds it says nothing of the tool.
  const declared = written && !/^(run|args)$/.test(written) ? undefined : labels.find(({ name }) => name)?.name;
  const ownName = options.name ?? key ?? options.defaultName ?? declared ?? written;
  const path = [...groups, ownName ?? ""];
  const name = path.join("_");
  const at = signature?.at ?? place;
  const label = `${at ? `${at}: ` : ""}${ownName ? `tool "${name}"` : "a tool"}`;
  const warn = (problem: string): void => {
    extension.log.warn(`${label}: ${problem}`);
    extension.events.emit("tool-warning", name, `${label}: ${problem}`);
  };
  const refuse = (problem: string): never => {
    throw new SetupError(`${label}: ${problem}`);
  };

  if (!signature && options.input === undefined) refuse(UNTRACEABLE);
  if (!ownName) refuse("it has no name. Name its function, put it under a key, or use tool({ name, … }).");
  const nameProblem = toolNameProblem(name);
  if (nameProblem) refuse(nameProblem);
  if (types.isGeneratorFunction(options.run)) refuse(GENERATOR);
  const shape = options.input === undefined ? shapeOfSignature(signature, refuse) : shapeOfInput(options, refuse, warn);
  if (options.input === undefined) for (const warning of signature?.warnings ?? []) warn(warning);
  if (options.streams?.stdin && "stdin" in propertiesOf(shape.input)) {
    refuse('"stdin" is both an argument and a stream. Rename the argument.');
  }
  const comments = [...labels.filter(({ overrides }) => overrides), signature, ...labels];
  const jsDoc = comments.find((comment) => comment?.description)?.description ?? "";
  const description = options.description ?? jsDoc;
  const tagged = comments.find((comment) => comment?.hints)?.hints ?? {};
  const { title, source, openWorld, readOnly = tagged.readOnly, permission, search = budget.search } = options;
  const { destructive = tagged.destructive, idempotent = tagged.idempotent } = options;
  return {
    name,
    path,
    description:
      typeof description === "function" ? new LiveDescription(extension.log, name, description, jsDoc) : description,
    at: signature?.at,
    input: shape.input,
    // Made when first read, since most of the tools behind a search are never shown.
    get parameters() {
      shape.parameters ??= schemaForModels({ ...shape.input, properties: shape.input.properties ?? {} });
      return withStdinArgument(shape.parameters, options.streams);
    },
    output: options.output ?? signature?.output,
    library: shape.library,
    options,
    timeout: options.timeout ?? TOOL_TIMEOUT_MS,
    isBackground: options.background ?? tagged.background ?? false,
    hints: { title, readOnly: readOnly === true, destructive, idempotent, openWorld },
    search,
    maxResult: options.maxResult ?? budget.maxResult,
    rules: rulesFor(
      extension.manifest.permissions ?? {},
      { name, search, source: source && { name: source.name, tool: source.tool } },
      { readOnly, permission, destructive },
    ),
    invoke: invokerOf(options, shape.slots),
  };
}

/** A context costs more than the rest of a plain function's run, so it is made only for code that takes it. */
function invokerOf(definition: Definition, slots: Slot[]): ResolvedTool["invoke"] {
  const takesContext = slots.includes(CONTEXT) || definition.invoke.length > 1;
  return (args, makeContext) => {
    const context = (takesContext ? makeContext() : undefined) as ToolContext;
    return definition.invoke(fillSlots(slots, args, context), context);
  };
}

function fillSlots(slots: Slot[], args: Arguments, context: ToolContext): unknown[] {
  return slots.map((slot) => {
    if (slot === CONTEXT) return context;
    if (slot === LEFT_OUT) return undefined;
    if (Array.isArray(slot)) return Object.fromEntries(Object.entries(args).filter(([key]) => slot.includes(key)));
    return slot === ALL_ARGUMENTS ? args : ownMember(args, slot);
  });
}

function shapeOfSignature(signature: Signature | undefined, refuse: (problem: string) => never): Shape {
  const { input, parameters, slots = [], problem = UNTRACEABLE } = signature ?? {};
  return input ? { input, parameters: parameters ?? input, slots, library: undefined } : refuse(problem);
}

function shapeOfInput(options: Definition, refuse: (problem: string) => never, warn: (problem: string) => void): Shape {
  const { input: given, isInputUsable } = options;
  const slots = [ALL_ARGUMENTS, CONTEXT];
  if (isInputUsable) return { input: given as JsonSchema, slots, library: undefined };
  return { ...readSchema(given, "input", refuse, warn), slots };
}

export function descriptionOf({ description }: ListedTool): string {
  return typeof description === "string" ? description : description.text;
}

export function outputOf({ output }: ListedTool): JsonSchema | undefined {
  return typeof output === "function" ? output() : output;
}

export function definitionOf(tool: ListedTool): ToolDef {
  return { name: tool.name, description: descriptionOf(tool), parameters: tool.parameters };
}

export function surfaceOf({ signatures }: Extension, tool: ListedTool): ToolSurface {
  const { name, path, input, hints, options } = tool;
  const errors = (options.errors ?? []).map(({ errorName }) => ({
    name: errorName,
    payload: signatures.payloadOf(errorName),
  }));
  return {
    name,
    path,
    description: descriptionOf(tool),
    input,
    output: outputOf(tool),
    errors,
    readOnly: hints.readOnly,
    streams: options.streams,
  };
}
