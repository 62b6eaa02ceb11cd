import { isObject } from "../../core/protocol/json.js";
import type { JsonSchema, ToolDef } from "../../core/protocol/wire.js";
import { describeSchema } from "../../core/schema/explain.js";
import { alternativesOf, choicesOf, propertiesOf, requiredOf, typesOf } from "../../core/schema/walk.js";
import { shellWord } from "../../core/util/shell.js";
import { shorten } from "../../core/util/text.js";
import { positionsOf, usageOf } from "../embedded-host/key-values.js";

/** How many levels of objects within an argument are spelt out. */
const DEPTH = 3;
const SUMMARY_LENGTH = 80;

export function usageLine({ name, parameters }: Pick<ToolDef, "name" | "parameters">): string {
  return ["Usage: golem call", name, ...usageOf(parameters)].join(" ");
}

/** What `golem call <tool> --help` prints. */
export function toolHelp(tool: ToolDef): string {
  const { description, parameters } = tool;
  const rows = argumentRows(parameters, parameters, 0);
  const none = parameters.additionalProperties ? "It takes any key=value." : "It takes no arguments.";
  const sections = [
    usageLine(tool),
    description?.trim(),
    rows.length > 0 ? `Arguments, by position or as key=value:\n${table(rows)}` : none,
    `Example:\n  ${example(tool)}`,
  ];
  return sections.filter(Boolean).join("\n\n");
}

/** Each tool, with the start of its description. */
export function toolList(tools: Pick<ToolDef, "name" | "description">[]): string {
  if (tools.length === 0) return "There are no tools at present.";
  const rows = tools.map(
    ({ name, description = "" }): Row => [name, shorten(description.trim().split("\n")[0] as string, SUMMARY_LENGTH)],
  );
  return `Tools:\n${table(rows)}\n\nFor a tool's arguments, run \`golem call <tool> --help\`.`;
}

type Row = [label: string, text: string];

function table(rows: Row[]): string {
  const width = Math.max(...rows.map(([label]) => label.length));
  const margin = `\n${" ".repeat(width + 4)}`;
  return rows
    .map(([label, text]) => `  ${label.padEnd(width)}  ${text.replace(/\r?\n/g, margin)}`.trimEnd())
    .join("\n");
}

/** The members of an object, or of a list's objects, follow it indented. */
function argumentRows(root: JsonSchema, schema: unknown, depth: number): Row[] {
  if (depth > DEPTH) return [];
  const holders = alternativesOf(root, schema).flatMap((one) => [one, ...alternativesOf(root, one.items)]);
  return holders.flatMap((holder) =>
    Object.entries(propertiesOf(holder)).flatMap(([name, member]): Row[] => [
      ["  ".repeat(depth) + name, describeArgument(root, member, requiredOf(holder).includes(name))],
      ...argumentRows(root, member, depth + 1),
    ]),
  );
}

function describeArgument(root: JsonSchema, schema: unknown, isRequired: boolean): string {
  const all = alternativesOf(root, schema);
  const items = all.map((one) => one.items).find((one) => isObject(one) && Object.keys(one).length > 0);
  const fallback = all.find((one) => one.default !== undefined)?.default;
  const description = all.find((one) => typeof one.description === "string")?.description;
  const facts = [
    describeSchema(root, schema) + (items ? `, each item ${describeSchema(root, items)}` : ""),
    isRequired ? "required" : fallback === undefined ? "optional" : `default: ${JSON.stringify(fallback)}`,
  ];
  return [facts.join("; "), description].filter(Boolean).join("\n");
}

/** The required arguments, by position for as long as none is skipped. */
function example({ name, parameters }: ToolDef): string {
  const positions = positionsOf(parameters);
  const required = positions.filter((key) => requiredOf(parameters).includes(key));
  const shown = new Set<unknown>();
  const words = (required.length > 0 ? required : positions.slice(0, 1)).map((key, index) => {
    const schema = propertiesOf(parameters)[key];
    const sample = sampleOf(parameters, schema, key, 0);
    // Two arguments with the same choices, such as `from` and `to`, are seldom meant to be equal.
    const choices = alternativesOf(parameters, schema).flatMap((one) => choicesOf(one) ?? []);
    const value = [sample, ...choices].find((one) => one !== null && !shown.has(one)) ?? sample;
    if (choices.length > 0) shown.add(value);
    const text = typeof value === "string" ? value : JSON.stringify(value);
    const word = positions[index] === key && !/^[-{]|=/.test(text) ? text : `${key}=${text}`;
    return shellWord(word);
  });
  const input = requiredOf(parameters).includes("stdin") && !positions.includes("stdin") ? ["< input.txt"] : [];
  return ["golem call", name, ...words, ...input].join(" ");
}

const SAMPLES_OF_FORMATS: Record<string, string> = {
  date: "2030-01-31",
  "date-time": "2030-01-31T09:00:00Z",
  email: "name@example.com",
  uri: "https://example.com",
};

function sampleOf(root: JsonSchema, schema: unknown, name: string, depth: number): unknown {
  const all = alternativesOf(root, schema);
  const stated = all.flatMap((one) => [one.examples, [one.default], choicesOf(one)].flatMap((list) => list ?? []));
  const known = stated.find((value) => value !== undefined && value !== null);
  if (known !== undefined) return known;
  const typed = all.find((one) => typesOf(one).some((type) => type !== "null")) ?? {};
  const type = typesOf(typed).find((one) => one !== "null");
  if (type === "boolean") return true;
  if (type === "number" || type === "integer") {
    const { minimum, maximum, exclusiveMinimum, exclusiveMaximum } = typed as Record<string, number | undefined>;
    const low = Math.max(minimum ?? -Infinity, exclusiveMinimum ?? -Infinity);
    const high = Math.min(maximum ?? Infinity, exclusiveMaximum ?? Infinity);
    if (low < 1 && 1 < high) return 1;
    return minimum ?? maximum ?? (Number.isFinite(low) ? Math.min(low + 1, (low + high) / 2) : high - 1);
  }
  if (type === "array") return depth < DEPTH ? [sampleOf(root, typed.items, name, depth + 1)] : [];
  if (type !== "object") return SAMPLES_OF_FORMATS[String(typed.format)] ?? name.toUpperCase();
  const keys = depth < DEPTH ? requiredOf(typed) : [];
  return Object.fromEntries(keys.map((key) => [key, sampleOf(root, propertiesOf(typed)[key], key, depth + 1)]));
}
