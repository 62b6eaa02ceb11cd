import mime from "mime";
import { UNKNOWN_TYPE } from "../../core/call/results/parts.js";
import { isObject, type JsonObject } from "../../core/protocol/json.js";
import { ownMember } from "../../core/protocol/natives.js";
import type { Body, Field } from "./operations.js";
import { inFormStyle, joinPairs, jsonOf, type Pair, textOf } from "./styles.js";

const DATA_URL = /^data:([\w.+-]+\/[\w.+-]+)?(?:;name=([^;,]+))?;base64,/;

export interface Content {
  type: string;
  bytes: Buffer;
}

export async function encodeBody({ type, encoding, fields }: Body, value: unknown): Promise<Content> {
  if (encoding === "file") return fileIn(textOf(value), type);
  if (encoding === "text") return { type, bytes: Buffer.from(textOf(value)) };
  if (encoding === "json") return { type, bytes: Buffer.from(jsonOf(value)) };
  const entries = Object.entries(value as JsonObject).filter(([, member]) => member !== null);
  const fieldOf = (name: string): Field => (ownMember(fields, name) as Field | undefined) ?? {};
  if (encoding === "form") {
    const pairs = entries.flatMap(([name, member]) => pairsOf(name, member, fieldOf(name)));
    return { type, bytes: Buffer.from(joinPairs(pairs, "&")) };
  }
  const form = new FormData();
  for (const [name, member] of entries) addParts(form, name, member, fieldOf(name));
  const encoded = new Response(form);
  return { type: encoded.headers.get("content-type") as string, bytes: Buffer.from(await encoded.arrayBuffer()) };
}

/** Where the document gives no style, an object goes as JSON, and a list as one field for each item. */
function pairsOf(name: string, value: unknown, { style, explode = true }: Field): Pair[] {
  return inFormStyle(name, !style && isObject(value) ? jsonOf(value) : value, {
    style: style ?? "form",
    explode,
  });
}

function addParts(form: FormData, name: string, value: unknown, field: Field): void {
  if (field.isFile) {
    for (const item of [value].flat()) {
      const { type, bytes, name: given } = fileIn(textOf(item), field.type);
      form.append(name, new Blob([bytes], { type }), given ?? `${name}.${mime.getExtension(type) ?? "bin"}`);
    }
  } else if (/json/.test(field.type ?? "") || (isObject(value) && !field.style && !field.type)) {
    // With a file's name, many servers would take it for an upload.
    form.append(name, new Blob([jsonOf(value)], { type: field.type ?? "application/json" }), "");
  } else for (const [key, encoded] of pairsOf(name, value, field)) form.append(key, decodeURIComponent(encoded));
}

/** The text is the file's content, and never its path. `declared` may be a list or a range of types. */
function fileIn(text: string, declared = "*/*"): Content & { name?: string } {
  const [header, type, name] = DATA_URL.exec(text) ?? [];
  const fixed = /[*,]/.test(declared) ? undefined : declared;
  if (!header) return { type: fixed ?? "text/plain", bytes: Buffer.from(text) };
  const bytes = Buffer.from(text.slice(header.length), "base64");
  return { type: fixed ?? type ?? UNKNOWN_TYPE, bytes, name: name?.replace(/[\\/]/g, "_") };
}
