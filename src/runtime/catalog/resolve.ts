import { rulesFor } from "../call/rules.js";
import { withStdinArgument } from "../call/stdin.js";
import type { ResolvedTool } from "../call/tool.js";
import type { Arguments, ToolContext, ToolSurface } from "../call/types.js";
import { runningExtension } from "../extension/extension.js";
import { log } from "../extension/log.js";
import { ALL_ARGUMENTS, CONTEXT, type Signature, type Slot } from "../extension/signatures.js";
import { SetupError } from "../protocol/errors.js";
import { isPlainObject } from "../protocol/json.js";
import { TOOL_TIMEOUT_MS } from "../protocol/limits.js";
import { toolNameProblem } from "../protocol/names.js";
import { ownMember } from "../protocol/natives.js";
import type { JsonSchema, ToolDef } from "../protocol/wire.js";
import { usablePattern } from "../schema/patterns.js";
import { isStandardSchema, jsonSchemaOf } from "../schema/standard.js";
import { mapSchema, propertiesOf, resolveRef, schemaForModels, withRootInline } from "../schema/walk.js";
import { describeThrown } from "../util/thrown.js";
import type { Definition } from "./definition.js";
import { LiveDescription } from "./description.js";

/** A tool in its place in a tool set. */
export interface ListedTool extends ResolvedTool {
  path: string[];
  description: string | LiveDescription;
  /** Where it is written, for messages. */
  at: string | undefined;
  /** `input` as the model sees it. */
  parameters: JsonSchema;
  output: JsonSchema | undefined;
  options: Definition;
}

type Shape = Pick<ListedTool, "input" | "parameters" | "library"> & { slots: Slot[] };

const UNTRACEABLE =
  "its source cannot be traced, so its parameters are unknown. That is so for an instance's method, for a bound, built-in " +
  "or generated function, and for code that `golem` did not load. Write a typed function that calls it, or use " +
  "tool({ input, run }).";

/** `groups`, `key` and `place` say where the tool sits among the tools. */
export function resolveTool(options: Definition, groups: string[] = [], key?: string, place?: string): ListedTool {
  const signature = runningExtension.signatures.of(options.run);
  const written = signature ? signature.name : options.run.name.replace(/^(run|args)$/, "");
  const ownName = options.name ?? key ?? options.defaultName ?? written;
  const path = [...groups, ownName ?? ""];
  const name = path.join("_");
  const at = signature?.at ?? place;
  const label = `${at ? `${at}: ` : ""}${ownName ? `tool "${name}"` : "a tool"}`;
  const refuse = (problem: string): never => {
    throw new SetupError(`${label}: ${problem}`);
  };

  if (!signature && options.input === undefined) refuse(UNTRACEABLE);
  if (!ownName) refuse("it has no name. Name its function, put it under a key, or use tool({ name, … }).");
  const nameProblem = toolNameProblem(name);
  if (nameProblem) refuse(nameProblem);
  const shape = options.input === undefined ? shapeOfSignature(signature, refuse) : shapeOfInput(options.input, refuse);
  if (options.input === undefined) for (const warning of signature?.warnings ?? []) log.warn(`${label}: ${warning}`);
  if (options.streams?.stdin && "stdin" in propertiesOf(shape.input)) {
    refuse('"stdin" is both an argument and a stream. Rename the argument.');
  }
  const jsDoc = signature?.description ?? "";
  const description = options.description ?? jsDoc;
  return {
    name,
    path,
    description: typeof description === "function" ? new LiveDescription(name, description, jsDoc) : description,
    at: signature?.at,
    input: shape.input,
    parameters: withStdinArgument(shape.parameters, options.streams),
    output: options.output ?? signature?.output,
    library: shape.library,
    options,
    timeout: options.timeout ?? TOOL_TIMEOUT_MS,
    rules: rulesFor(runningExtension.permissions ?? {}, name, options),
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
    if (Array.isArray(slot)) return Object.fromEntries(Object.entries(args).filter(([key]) => slot.includes(key)));
    return slot === ALL_ARGUMENTS ? args : ownMember(args, slot);
  });
}

function shapeOfSignature(signature: Signature | undefined, refuse: (problem: string) => never): Shape {
  const { input, parameters, slots = [], problem = UNTRACEABLE } = signature ?? {};
  return input ? { input, parameters: parameters ?? input, slots, library: undefined } : refuse(problem);
}

function shapeOfInput(given: unknown, refuse: (problem: string) => never): Shape {
  const library = isStandardSchema(given) ? given : undefined;
  if (!library && !isPlainObject(given)) refuse("`input` must be a Zod, Valibot or ArkType schema, or a JSON Schema.");
  if (!library && Object.values(given as object).some(isStandardSchema))
    refuse("`input` is a plain object of schemas. Wrap it, as in z.object({ … }).");
  let input: JsonSchema;
  try {
    // The copy is ours to keep: the validator writes on a schema, and the author may freeze or reuse theirs.
    input = JSON.parse(JSON.stringify(library ? jsonSchemaOf(library) : given));
    if (!library) input = mapSchema(input, (node) => madeUsable(input, node));
  } catch (error) {
    return refuse(`\`input\` cannot be used: ${describeThrown(error)}. Correct it, or pass a plain JSON Schema.`);
  }
  input = withRootInline(input);
  if (input.type !== "object") {
    refuse('`input` must describe an object ({ "type": "object" }), as models send one. Put this schema under a key.');
  }
  const parameters = schemaForModels({ ...input, properties: input.properties ?? {} });
  return { input, parameters, slots: [ALL_ARGUMENTS, CONTEXT], library };
}

/** Finds at the start what would otherwise fail, or silently pass, in every call. */
function madeUsable(root: JsonSchema, node: JsonSchema): JsonSchema {
  if (typeof node.$ref === "string" && resolveRef(root, node.$ref) === undefined) {
    throw new Error(`"$ref": ${JSON.stringify(node.$ref)} points at nothing in the schema`);
  }
  return typeof node.pattern === "string" ? { ...node, pattern: usablePattern(node.pattern) } : node;
}

export function descriptionOf({ description }: ListedTool): string {
  return typeof description === "string" ? description : description.text;
}

export function definitionOf(tool: ListedTool): ToolDef {
  return { name: tool.name, description: descriptionOf(tool), parameters: tool.parameters };
}

export function surfaceOf(tool: ListedTool): ToolSurface {
  const { name, path, input, output, options } = tool;
  const errors = (options.errors ?? []).map(({ errorName }) => ({
    name: errorName,
    payload: runningExtension.signatures.payloadOf(errorName),
  }));
  return {
    name,
    path,
    description: descriptionOf(tool),
    input,
    output,
    errors,
    readOnly: options.readOnly === true,
    streams: options.streams,
  };
}
