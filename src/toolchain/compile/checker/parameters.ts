import * as ts from "typescript/ast";
import { type Checker, type Type, TypeFlags } from "typescript/sync";
import { ALL_ARGUMENTS, CONTEXT, LEFT_OUT, type Slot } from "../../../core/extension/signatures.js";
import { isObject, setOwn } from "../../../core/protocol/json.js";
import { NATIVE, ownMember } from "../../../core/protocol/natives.js";
import type { JsonSchema } from "../../../core/protocol/wire.js";
import { ONLY_SHOWN, propertiesOf, requiredOf, resolveRef } from "../../../core/schema/walk.js";
import { constantOf, nameText } from "./constants.js";
import type { FunctionNode } from "./functions.js";
import { type Doc, docOf } from "./jsdoc.js";
import { documented, memberSchema } from "./object-schema.js";
import type { SchemaWriter } from "./type-schema.js";
import { membersOf, presentMembersOf } from "./types.js";

export interface Parameter {
  /** The parameter's declaration, or the label of a tuple's item. A tuple may have none. */
  node: ts.ParameterDeclaration | undefined;
  /** Where its type is written: the node itself, or its twin in a declaration file. */
  typed: ts.ParameterDeclaration | undefined;
  name: string | undefined;
  label: string;
  type: Type;
  isOptional: boolean;
}

type Fields = { properties: Record<string, unknown>; required: string[]; additionalProperties?: unknown };

/**
 * A default that is read from a type may not be the running function's, as when a wrapper or a subclass has its own. So
 * it is only shown, and the function is left to apply it.
 */
export type Defaults = "filled" | "shown" | "unknown";

type Notes = { docs: Map<string, Doc>; defaults: Defaults };

const WARNINGS_SHOWN = 5;
const REST = "is a rest parameter, which has no names for a model to use. Take an array";

export function parameterOf(node: Parameter["node"], index: number, type: Type, typed = node): Parameter {
  const name = nameText(node?.name);
  const isOptional =
    Boolean(node?.initializer ?? typed?.questionToken) || presentMembersOf(type).length < membersOf(type).length;
  return { node, typed, name, label: name ?? `#${index + 1}`, type, isOptional };
}

export function isLoose({ type }: Parameter): boolean {
  return (type.flags & (TypeFlags.Any | TypeFlags.Unknown)) !== 0;
}

export function withoutThis({ parameters }: FunctionNode): ts.ParameterDeclaration[] {
  return parameters.filter(({ name }) => nameText(name) !== "this");
}

/** The schema of a function's arguments, and which argument each parameter gets. Throws `Unsupported`. */
export function readParameters(
  writer: SchemaWriter,
  parameters: Parameter[],
  notes: Notes,
): { input: JsonSchema; slots: Slot[]; warnings: string[] } {
  const schemas = new Map<Parameter, JsonSchema>();
  for (const parameter of parameters.filter((one) => !isContext(one))) {
    const { label, type, typed, node, isOptional } = parameter;
    if (node?.dotDotDotToken) refuse(writer, label, REST);
    const write = (): JsonSchema => writer.schemaOf(type, typed?.type);
    const schema = writer.within(label, () => memberSchema(writer, isOptional, node && docOf(node), write));
    if (schema) schemas.set(parameter, schema);
  }

  const visible = [...schemas.keys()];
  const [first] = schemas;
  const spread = first && schemas.size === 1 ? spreadObject(writer, ...first, notes) : undefined;
  const parts = spread ? [spread] : [...schemas].map(([one, schema]) => fieldsOf(writer, one, schema, notes));
  const { required, ...fields } = spread ?? merged(writer, visible, parts);
  const slotOf = (parameter: Parameter): Slot => {
    if (!schemas.has(parameter)) return isContext(parameter) ? CONTEXT : LEFT_OUT;
    if (spread) return ALL_ARGUMENTS;
    return parameter.name ?? Object.keys((parts[visible.indexOf(parameter)] as Fields).properties);
  };
  const untyped = visible.filter(
    ({ typed, type }) => !typed?.type && (type.flags & TypeFlags.Any || hasAnyProperty(writer.checker, type)),
  );
  const ofTypes = [...new Set(writer.warnings)];
  const more =
    ofTypes.length > WARNINGS_SHOWN ? [`its types have ${ofTypes.length - WARNINGS_SHOWN} more such warnings.`] : [];
  return {
    input: writer.document({ type: "object", ...fields, ...(required.length > 0 ? { required } : {}) }),
    slots: parameters.map(slotOf),
    warnings: [...untyped.map(untypedWarning), ...ofTypes.slice(0, WARNINGS_SHOWN), ...more],
  };
}

function isContext({ type }: Parameter): boolean {
  return presentMembersOf(type).some((member) => member.isObjectType() && member.getProperty("~context"));
}

function untypedWarning({ label }: Parameter): string {
  const fix = /^(context|ctx)$/.test(label) ? "For the call's context, give it the type ToolContext" : "Give it one";
  return `parameter "${label}" has no type, so it accepts any JSON. ${fix}.`;
}

/** Beside others, a parameter is one argument. A destructured one has no name to stand under, and gives its properties. */
function fieldsOf(writer: SchemaWriter, parameter: Parameter, schema: JsonSchema, notes: Notes): Fields {
  const { name, label, node } = parameter;
  if (name === undefined) {
    const spread = spreadObject(writer, parameter, schema, notes);
    if (spread && !spread.additionalProperties) return spread;
    return refuse(writer, label, "is destructured, and has no fixed properties whose names a model could use. Name it");
  }
  const fallback = defaultOf(node?.initializer && constantOf(writer.checker, node.initializer), notes.defaults);
  const members = Object.entries(propertiesOf(schema)).map(([key, member]) => [
    key,
    writer.within(label, () => annotated(writer, key, member, notes.docs.get(`${name}.${key}`))),
  ]);
  const whole = members.length > 0 ? { ...schema, properties: Object.fromEntries(members) } : schema;
  return {
    properties: Object.fromEntries([[name, annotated(writer, label, whole, notes.docs.get(name), fallback)]]),
    required: parameter.isOptional ? [] : [name],
  };
}

function merged(writer: SchemaWriter, parameters: Parameter[], parts: Fields[]): Fields {
  const properties: Fields["properties"] = {};
  for (const [index, part] of parts.entries()) {
    for (const [key, schema] of Object.entries(part.properties)) {
      if (Object.hasOwn(properties, key))
        refuse(writer, (parameters[index] as Parameter).label, `gives a second argument named "${key}". Rename one`);
      setOwn(properties, key, schema);
    }
  }
  return { properties, required: parts.flatMap(({ required }) => required) };
}

function refuse(writer: SchemaWriter, label: string, problem: string): never {
  return writer.within(label, () => writer.refuse(problem));
}

/** A lone object parameter gives its properties as the arguments. */
function spreadObject(writer: SchemaWriter, parameter: Parameter, given: JsonSchema, notes: Notes): Fields | undefined {
  const { node, name } = parameter;
  const schema = (typeof given.$ref === "string" ? resolveRef(writer.document({}), given.$ref) : given) as JsonSchema;
  // A map has no properties to spread, unless it is destructured and so has no name to stand under.
  if (schema.type !== "object" || schema[NATIVE] || (name && !schema.properties && schema.additionalProperties))
    return undefined;
  if (name && !schema.properties && parameter.type.flags & TypeFlags.NonPrimitive) return undefined;
  const wholeDefault = node?.initializer ? constantOf(writer.checker, node.initializer) : {};
  const mayBeAbsent = !node?.initializer && parameter.isOptional && requiredOf(schema).length > 0;
  // Spread, these would lose their default or their choice of being left out.
  if (name && (!isObject(wholeDefault) || mayBeAbsent)) return undefined;

  const elements = node && ts.isObjectBindingPattern(node.name) ? node.name.elements : [];
  const fields: Fields = { properties: {}, required: [], additionalProperties: schema.additionalProperties };
  for (const [key, property] of Object.entries(propertiesOf(schema))) {
    const initializer = elements.find((element) => nameText(element.propertyName ?? element.name) === key)?.initializer;
    // The function would not apply the whole object's default to an object that it is given.
    const fallback = initializer
      ? defaultOf(constantOf(writer.checker, initializer), notes.defaults)
      : defaultOf(ownMember(wholeDefault, key), "filled");
    const doc = [...notes.docs].find(
      ([documentedName]) => documentedName.replace(/^[^.]+\./, "") === key && documentedName !== name,
    )?.[1];
    setOwn(fields.properties, key, annotated(writer, key, property, doc, fallback));
    if (requiredOf(schema).includes(key) && !initializer && fallback === undefined) fields.required.push(key);
  }
  return fields;
}

function annotated(writer: SchemaWriter, label: string, schema: unknown, doc?: Doc, fallback?: JsonSchema): unknown {
  if (!isObject(schema)) return schema;
  return { ...writer.within(label, () => documented(writer, schema, doc)), ...fallback };
}

function defaultOf(value: unknown, defaults: Defaults): JsonSchema | undefined {
  if (value === undefined || defaults === "unknown") return undefined;
  return defaults === "filled" ? { default: value } : { default: value, [ONLY_SHOWN]: true };
}

function hasAnyProperty(checker: Checker, type: Type): boolean {
  return (
    type.isObjectType() &&
    type.getProperties().some((property) => checker.getTypeOfSymbol(property).flags & TypeFlags.Any)
  );
}
