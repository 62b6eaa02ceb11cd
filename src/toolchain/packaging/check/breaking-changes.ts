import { type Schema, Validator } from "@cfworker/json-schema";
import { isObject } from "../../../core/protocol/json.js";
import { ownMember } from "../../../core/protocol/natives.js";
import type { Capabilities, JsonSchema } from "../../../core/protocol/wire.js";
import { branchesOf, choicesOf, propertiesOf, requiredOf, resolveRef, typesOf } from "../../../core/schema/walk.js";

const LOWER_BOUNDS = ["minimum", "exclusiveMinimum", "minLength", "minItems"];
const UPPER_BOUNDS = ["maximum", "exclusiveMaximum", "maxLength", "maxItems"];
const RULES = ["pattern", "format", "multipleOf"];
const OF_ONE_VALUE = ["type", "enum", "const", ...LOWER_BOUNDS, ...UPPER_BOUNDS, ...RULES];
const ANYTHING: JsonSchema = {};

/** What a caller of the earlier version could do that now fails. */
export function breakingChanges(before: Capabilities, after: Capabilities): string[] {
  const tools = (before.tools ?? []).flatMap(({ name, parameters }) => {
    const now = after.tools?.find((tool) => tool.name === name);
    if (!now) return [`tool ${name} was removed`];
    return new Comparison(parameters, now.parameters)
      .narrowings(parameters, now.parameters, "")
      .map((change) => `tool ${name}: ${change}`);
  });
  const providers = (before.providers ?? []).flatMap(({ id, ...routes }) => {
    const now = after.providers?.find((provider) => provider.id === id);
    if (!now) return [`provider ${id} was removed`];
    return Object.keys(routes).flatMap((route) => (route in now ? [] : [`provider ${id} no longer has ${route}`]));
  });
  const channels = (before.channels ?? []).filter(({ id }) => !after.channels?.some((channel) => channel.id === id));
  return [...tools, ...providers, ...channels.map(({ id }) => `channel ${id} was removed`)];
}

class Comparison {
  readonly #roots: [JsonSchema, JsonSchema];
  /** Pairs being compared further up, where a recursive schema comes round again. */
  readonly #open: [JsonSchema, JsonSchema][] = [];

  constructor(oldRoot: JsonSchema, newRoot: JsonSchema) {
    this.#roots = [oldRoot, newRoot];
  }

  narrowings(oldSchema: unknown, newSchema: unknown, path: string): string[] {
    const [old, now] = [resolved(this.#roots[0], oldSchema), resolved(this.#roots[1], newSchema)];
    if (this.#open.some(([a, b]) => a === old && b === now)) return [];
    this.#open.push([old, now]);
    const changes = this.#compare(old, now, path);
    this.#open.pop();
    return [...new Set(changes)];
  }

  #compare(old: JsonSchema, now: JsonSchema, path: string): string[] {
    const narrowed = (how: string): string => `the type of ${path || "its input"} was narrowed (${how})`;
    const oldAlternatives = alternativesOf(old);
    if (oldAlternatives) return oldAlternatives.flatMap((alternative) => this.narrowings(alternative, now, path));
    const branches = branchesOf(now);
    if (branches) {
      if (branches.some((branch) => this.narrowings(old, branch, path).length === 0)) return [];
      // Where only one branch can be its successor, as in `Box | null`, the change inside that branch says more.
      const alike = branches.filter((branch) => typesOf(resolved(this.#roots[1], branch))[0] === typesOf(old)[0]);
      return alike.length === 1
        ? this.narrowings(old, alike[0], path)
        : [narrowed(`it no longer takes ${sample(old)}`)];
    }
    const choices = choicesOf(old);
    if (choices)
      return choices.every((choice) => takes(now, choice)) ? [] : [narrowed(`it no longer takes ${sample(old)}`)];
    const [type] = typesOf(old);
    const types = typesOf(now);
    const keepsType =
      types.length === 0 || types.includes(type ?? "") || (type === "integer" && types.includes("number"));
    if (!keepsType || choicesOf(now)) return [narrowed(`it no longer takes ${sample(old)}`)];

    const bound = (schema: JsonSchema, keyword: string, none: number): number =>
      (schema[keyword] as number | undefined) ?? none;
    const tightened = [
      ...LOWER_BOUNDS.filter((keyword) => bound(now, keyword, -Infinity) > bound(old, keyword, -Infinity)),
      ...UPPER_BOUNDS.filter((keyword) => bound(now, keyword, Infinity) < bound(old, keyword, Infinity)),
      ...RULES.filter((keyword) => keyword in now && now[keyword] !== old[keyword]),
    ];
    const inner = (key: string): string => (path ? `${path}.${key}` : key);
    const members = Object.entries(propertiesOf(old)).flatMap(([key, property]) => {
      const successor = ownMember(propertiesOf(now), key) ?? now.additionalProperties ?? !now.properties;
      return successor ? this.narrowings(property, successor, inner(key)) : [`the argument ${inner(key)} was removed`];
    });
    return [
      ...tightened.map((keyword) => narrowed(`${keyword} is now ${JSON.stringify(now[keyword])}`)),
      ...requiredOf(now).flatMap((key) =>
        requiredOf(old).includes(key) ? [] : [`the argument ${inner(key)} is newly required`],
      ),
      ...members,
      ...(now.items ? this.narrowings(old.items, now.items, `${path}[]`) : []),
      ...(old.additionalProperties
        ? this.narrowings(old.additionalProperties, now.additionalProperties, inner("*"))
        : []),
    ];
  }
}

function resolved(root: JsonSchema, schema: unknown): JsonSchema {
  const target = isObject(schema) && typeof schema.$ref === "string" ? resolveRef(root, schema.$ref) : schema;
  return isObject(target) ? target : ANYTHING;
}

/** Splits a union, a list of types or an enum, so that each part can find its own successor. */
function alternativesOf(schema: JsonSchema): unknown[] | undefined {
  const types = typesOf(schema);
  const choices = choicesOf(schema) ?? (types.join() === "boolean" ? [true, false] : undefined);
  if (choices) return choices.length > 1 ? choices.map((choice) => ({ ...schema, enum: [choice] })) : undefined;
  return types.length > 1 ? types.map((type) => ({ ...schema, type })) : branchesOf(schema);
}

function takes(schema: JsonSchema, value: unknown): boolean {
  const rules = Object.entries(schema).filter(([keyword]) => OF_ONE_VALUE.includes(keyword));
  return new Validator(Object.fromEntries(rules) as Schema, "2020-12").validate(value).valid;
}

function sample(schema: JsonSchema): string {
  const choices = choicesOf(schema);
  return choices ? JSON.stringify(choices[0]) : `every ${typesOf(schema)[0] ?? "value"}`;
}
