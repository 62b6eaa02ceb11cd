import { isObject } from "../../../core/protocol/json.js";
import { NATIVE } from "../../../core/protocol/natives.js";
import type { JsonSchema } from "../../../core/protocol/wire.js";
import {
  branchesOf,
  choicesOf,
  itemSchemas,
  propertiesOf,
  requiredOf,
  resolveRef,
  typesOf,
} from "../../../core/schema/walk.js";
import { unicodeEscapes } from "../../../core/util/text.js";

// Every piece of a schema is somebody else's text. It reaches the file only through `literal`, `comment` or `Names`.

export function literal(value: unknown): string {
  return JSON.stringify(value).replace(/[\u2028\u2029]/g, unicodeEscapes);
}

export function keyText(key: string): string {
  return /^[A-Za-z_$][\w$]*$/.test(key) ? key : literal(key);
}

export function comment(text: unknown, margin: string): string {
  if (typeof text !== "string" || !text.trim()) return "";
  const lines = text.trim().split(/\r\n|[\n\r\u2028\u2029]/);
  const body = lines.map((line) =>
    line
      .replace(/[^\P{Cc}\t]/gu, "")
      .replaceAll("*/", "*\\/")
      // An "@" could start a directive to the compiler.
      .replace(/(^|[\s*/])@/g, "$1\\@"),
  );
  if (body.length === 1) return `${margin}/** ${body[0]} */\n`;
  return `${margin}/**\n${body.map((line) => `${margin} * ${line}`.trimEnd()).join("\n")}\n${margin} */\n`;
}

/** Hands out identifiers that are distinct from each other and from those that the file relies on. */
export class Names {
  readonly #taken = new Set(["Date", "URL", "Set", "Map", "Array", "Record", "Uint8Array", "Object", "Promise"]);

  fresh(words: string): string {
    const pascal = (words.match(/[A-Za-z0-9]+/g) ?? [])
      .map((word) => word.charAt(0).toUpperCase() + word.slice(1))
      .join("");
    const base = /^[A-Z]/.test(pascal) ? pascal : `T${pascal}`;
    let name = base;
    for (let number = 2; this.#taken.has(name); number++) name = base + number;
    this.#taken.add(name);
    return name;
  }
}

const SIMPLE: Record<string, string> = {
  string: "string",
  number: "number",
  integer: "number",
  boolean: "boolean",
  null: "null",
};
const NATIVES = new Map<unknown, string>([
  ["Date", "Date"],
  ["URL", "URL"],
  ["bigint", "bigint"],
  ["bytes", "Uint8Array"],
  ["undefined", "undefined"],
]);

/** `export type` statements for a schema and for whatever it refers to. */
export function declareType(name: string, root: JsonSchema, names: Names): string {
  const references = new Map<string, string>([["#", name]]);

  function typeOf(schema: unknown, margin: string): string {
    if (!isObject(schema)) return schema === false ? "never" : "unknown";
    if (typeof schema.$ref === "string") {
      if (!references.has(schema.$ref))
        references.set(schema.$ref, names.fresh(`${name} ${schema.$ref.split("/").at(-1)}`));
      return references.get(schema.$ref) as string;
    }
    const native = NATIVES.get(schema[NATIVE]);
    if (native) return native;
    const parts = Array.isArray(schema.allOf) ? schema.allOf.map((part) => `(${typeOf(part, margin)})`) : [];
    const alternatives =
      choicesOf(schema)?.map((choice) => (typeof choice === "object" && choice ? "unknown" : literal(choice))) ??
      (schema.properties ? undefined : branchesOf(schema)?.map((branch) => typeOf(branch, margin))) ??
      (schema.properties && !schema.type ? ["object"] : typesOf(schema)).map((type) => typeNamed(type, schema, margin));
    const union = [...new Set(alternatives)].join(" | ");
    return parts.length > 0 ? [...(union ? [`(${union})`] : []), ...parts].join(" & ") : union || "unknown";
  }

  function typeNamed(type: string, schema: JsonSchema, margin: string): string {
    if (type === "object") return objectType(schema, margin);
    if (type !== "array") return Object.hasOwn(SIMPLE, type) ? (SIMPLE[type] as string) : "unknown";
    const { leading, rest } = itemSchemas(schema);
    const others = `${schema[NATIVE] === "Set" ? "Set" : "Array"}<${typeOf(rest, margin)}>`;
    if (leading.length === 0) return others;
    const least = typeof schema.minItems === "number" ? schema.minItems : leading.length;
    const positions = leading.map((item, index) =>
      index < least ? typeOf(item, margin) : `(${typeOf(item, margin)})?`,
    );
    return `[${[...positions, ...(rest ? [`...${others}`] : [])].join(", ")}]`;
  }

  function objectType(schema: JsonSchema, margin: string): string {
    const inner = `${margin}  `;
    const others = typeOf(schema.additionalProperties, inner);
    if (schema[NATIVE] === "Map") return `Map<string, ${others}>`;
    const members = Object.entries(propertiesOf(schema)).map(([key, property]) => {
      const doc = comment(isObject(property) && property.description, inner);
      return `${doc}${inner}${keyText(key)}${requiredOf(schema).includes(key) ? "" : "?"}: ${typeOf(property, inner)};\n`;
    });
    if (members.length === 0)
      return `{ [key: string]: ${schema.properties && !schema.additionalProperties ? "never" : others} }`;
    return `{\n${members.join("")}${schema.additionalProperties ? `${inner}[key: string]: unknown;\n` : ""}${margin}}`;
  }

  // The map grows while it is walked, as each reference brings in others.
  const statements: string[] = [];
  for (const [ref, alias] of references)
    statements.push(`export type ${alias} = ${typeOf(resolveRef(root, ref), "")};\n`);
  return statements.join("\n");
}
