import * as ts from "typescript/ast";
import { type Checker, type Type, TypeFlags } from "typescript/sync";
import { ALL_ARGUMENTS, CONTEXT, type Slot } from "../../../runtime/extension/signatures.js";
import { isObject, setOwn } from "../../../runtime/protocol/json.js";
import { NATIVE, ownMember } from "../../../runtime/protocol/natives.js";
import type { JsonSchema } from "../../../runtime/protocol/wire.js";
import { propertiesOf, requiredOf, resolveRef } from "../../../runtime/schema/walk.js";
import { constantOf, nameText } from "./constants.js";
import type { FunctionNode } from "./functions.js";
import { type Doc, docOf } from "./jsdoc.js";
import { documented, within } from "./object-schema.js";
import { SchemaWriter } from "./type-schema.js";
import { membersOf, presentMembersOf, Unsupported } from "./types.js";

interface Parameter {
  node: ts.ParameterDeclaration;
  /** Where its type is written: the node itself, or its twin in a declaration file. */
  typed: ts.ParameterDeclaration;
  name: string | undefined;
  label: string;
  type: Type;
}

type Fields = { properties: Record<string, JsonSchema>; required: string[]; additionalProperties?: unknown };

/** The schema of a function's arguments, and which argument each parameter gets. Throws `Unsupported`. */
export function readParameters(
  checker: Checker,
  fn: FunctionNode,
  typedAs: FunctionNode,
  docs: Map<string, Doc>,
): { input: JsonSchema; slots: Slot[]; warnings: string[] } {
  const writer = new SchemaWriter(checker, "arguments", typedAs);
  const parameters = listParameters(checker, fn, typedAs);
  const isContext = ({ type }: Parameter): boolean =>
    presentMembersOf(type).some((member) => member.isObjectType() && member.getProperty("~context"));
  const visible = parameters.filter((parameter) => !isContext(parameter));
  const schemas = visible.map(({ label, type, typed, node }) =>
    within(label, () => documented(writer, writer.schemaOf(type, typed.type), docOf(node))),
  );

  const [first] = visible;
  const spread =
    first && visible.length === 1 ? spreadObject(writer, first, schemas[0] as JsonSchema, docs) : undefined;
  const parts = spread
    ? [spread]
    : visible.map((one, index) => fieldsOf(writer, one, schemas[index] as JsonSchema, docs));
  const { required, ...fields } = spread ?? merged(visible, parts);
  const slotOf = (parameter: Parameter): Slot =>
    parameter.name ?? Object.keys((parts[visible.indexOf(parameter)] as Fields).properties);
  const untyped = visible.filter(
    ({ typed, type }) => !typed.type && (type.flags & TypeFlags.Any || hasAnyProperty(checker, type)),
  );
  return {
    input: writer.document({ type: "object", ...fields, ...(required.length > 0 ? { required } : {}) }),
    slots: parameters.map((parameter) => (isContext(parameter) ? CONTEXT : spread ? ALL_ARGUMENTS : slotOf(parameter))),
    warnings: untyped.map(untypedWarning),
  };
}

function untypedWarning({ label }: Parameter): string {
  const fix = /^(context|ctx)$/.test(label) ? "For the call's context, give it the type ToolContext" : "Give it one";
  return `parameter "${label}" has no type, so it accepts any JSON. ${fix}.`;
}

function listParameters(checker: Checker, fn: FunctionNode, typedAs: FunctionNode): Parameter[] {
  const withoutThis = ({ parameters }: FunctionNode) => parameters.filter(({ name }) => nameText(name) !== "this");
  const twins = withoutThis(typedAs);
  return withoutThis(fn).map((node, index) => {
    const name = nameText(node.name);
    const label = name ?? `#${index + 1}`;
    const typed = twins[index] ?? node;
    return within(label, () => {
      if (node.dotDotDotToken)
        throw new Unsupported(
          "is a rest parameter, which has no names for a model to use. Take an array; to wrap other tools, use middleware",
        );
      return { node, typed, name, label, type: checker.getTypeAtLocation(typed) };
    });
  });
}

/** Beside others, a parameter is one argument. A destructured one has no name to stand under, and gives its properties. */
function fieldsOf(writer: SchemaWriter, parameter: Parameter, schema: JsonSchema, docs: Map<string, Doc>): Fields {
  const { name, label, node } = parameter;
  if (name === undefined) {
    const spread = spreadObject(writer, parameter, schema, docs);
    if (spread && !spread.additionalProperties) return spread;
    return refuse(label, "is destructured, and has no fixed properties whose names a model could use. Name it");
  }
  const fallback = node.initializer && constantOf(writer.checker, node.initializer);
  const members = Object.entries(propertiesOf(schema)).map(([key, member]) => [
    key,
    within(label, () => annotated(writer, key, member as JsonSchema, docs.get(`${name}.${key}`))),
  ]);
  const whole = members.length > 0 ? { ...schema, properties: Object.fromEntries(members) } : schema;
  return {
    properties: Object.fromEntries([[name, annotated(writer, label, whole, docs.get(name), fallback)]]),
    required: isOptional(parameter) ? [] : [name],
  };
}

function merged(parameters: Parameter[], parts: Fields[]): Fields {
  const properties: Fields["properties"] = {};
  for (const [index, part] of parts.entries()) {
    for (const [key, schema] of Object.entries(part.properties)) {
      if (Object.hasOwn(properties, key))
        refuse((parameters[index] as Parameter).label, `gives a second argument named "${key}". Rename one`);
      setOwn(properties, key, schema);
    }
  }
  return { properties, required: parts.flatMap(({ required }) => required) };
}

function refuse(label: string, problem: string): never {
  return within(label, () => {
    throw new Unsupported(problem);
  });
}

/** A lone object parameter gives its properties as the arguments. */
function spreadObject(
  writer: SchemaWriter,
  parameter: Parameter,
  given: JsonSchema,
  docs: Map<string, Doc>,
): Fields | undefined {
  const { node, name } = parameter;
  const schema = (typeof given.$ref === "string" ? resolveRef(writer.document({}), given.$ref) : given) as JsonSchema;
  // A map has no properties to spread, unless it is destructured and so has no name to stand under.
  if (schema.type !== "object" || schema[NATIVE] || (name && !schema.properties && schema.additionalProperties))
    return undefined;
  if (name && !schema.properties && parameter.type.flags & TypeFlags.NonPrimitive) return undefined;
  const wholeDefault = node.initializer ? constantOf(writer.checker, node.initializer) : {};
  const mayBeAbsent = !node.initializer && isOptional(parameter) && requiredOf(schema).length > 0;
  // Spread, these would lose their default or their choice of being left out.
  if (name && (!isObject(wholeDefault) || mayBeAbsent)) return undefined;

  const elements = ts.isObjectBindingPattern(node.name) ? node.name.elements : [];
  const fields: Fields = { properties: {}, required: [], additionalProperties: schema.additionalProperties };
  for (const [key, property] of Object.entries(propertiesOf(schema))) {
    const initializer = elements.find((element) => nameText(element.propertyName ?? element.name) === key)?.initializer;
    const fallback = initializer ? constantOf(writer.checker, initializer) : ownMember(wholeDefault, key);
    const doc = [...docs].find(
      ([documentedName]) => documentedName.replace(/^[^.]+\./, "") === key && documentedName !== name,
    )?.[1];
    setOwn(fields.properties, key, annotated(writer, key, property as JsonSchema, doc, fallback));
    if (requiredOf(schema).includes(key) && !initializer && fallback === undefined) fields.required.push(key);
  }
  return fields;
}

function annotated(writer: SchemaWriter, label: string, schema: JsonSchema, doc?: Doc, fallback?: unknown): JsonSchema {
  return {
    ...within(label, () => documented(writer, schema, doc)),
    ...(fallback === undefined ? {} : { default: fallback }),
  };
}

function isOptional({ node, typed, type }: Parameter): boolean {
  return Boolean(node.initializer ?? typed.questionToken) || presentMembersOf(type).length < membersOf(type).length;
}

function hasAnyProperty(checker: Checker, type: Type): boolean {
  return (
    type.isObjectType() &&
    type.getProperties().some((property) => checker.getTypeOfSymbol(property).flags & TypeFlags.Any)
  );
}
