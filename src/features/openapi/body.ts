import mime from "mime";
import { UNKNOWN_TYPE } from "../../core/call/results/parts.js";
import { jsonOf } from "../../core/protocol/digits.js";
import { isPlainObject, type JsonObject } from "../../core/protocol/json.js";
import { ownMember } from "../../core/protocol/natives.js";
import type { Body, Field } from "./operations.js";
import { inFormStyle, joinPairs, type Pair, textOf } from "./styles.js";

const DATA_URL = /^data:([\w.+-]+\/[\w.+-]+)?(?:;name=([^;,]+))?;base64,/;

export interface Content {
  type: string;
  bytes: Buffer;
}

export async function encodeBody(
  { type, encoding, fields, isBase64 }: Body,
  value: unknown,
  isUpdate: boolean,
): Promise<Content> {
  if (encoding === "file") return isBase64 ? base64In(textOf(value), type) : fileIn(textOf(value), type);
  if (encoding === "text") return { type, bytes: Buffer.from(textOf(value)) };
  if (encoding === "json") return { type, bytes: Buffer.from(jsonOf(value)) };
  const fieldOf = (name: string): Field => (ownMember(fields, name) as Field | undefined) ?? {};
  // A form has no null, and an empty field is how it clears a value.
  const entries = Object.entries(value as JsonObject).flatMap(([name, member]): [string, unknown][] =>
    member === null && (!isUpdate || fieldOf(name).isFile) ? [] : [[name, member ?? ""]],
  );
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
function pairsOf(name: string, value: unknown, { style, explode = true, allowReserved }: Field): Pair[] {
  return inFormStyle(name, !style && isPlainObject(value) ? jsonOf(value) : value, {
    style: style ?? "form",
    explode,
    allowReserved,
  });
}

function addParts(form: FormData, name: string, value: unknown, field: Field): void {
  if (field.isFile) {
    for (const item of [value].flat()) {
      const { type, bytes, name: given } = fileIn(textOf(item), field.type);
      form.append(name, new Blob([bytes], { type }), given ?? `${name}.${mime.getExtension(type) ?? "bin"}`);
    }
  } else if (/json/.test(field.type ?? "") || (isPlainObject(value) && !field.style && !field.type)) {
    // With a file's name, many servers would take it for an upload.
    form.append(name, new Blob([jsonOf(value)], { type: field.type ?? "application/json" }), "");
  } else for (const [key, encoded] of pairsOf(name, value, field)) form.append(key, decodeURIComponent(encoded));
}

/** The text is Base64 already, with or without the header of a `data:` URL. */
function base64In(text: string, declared: string): Content {
  return { type: fileIn(text, declared).type, bytes: Buffer.from(text.replace(DATA_URL, "")) };
}

/** The text is the file's content, and never its path. `declared` may be a list or a range of types. */
function fileIn(text: string, declared = "*/*"): Content & { name?: string } {
  const [header, type, name] = DATA_URL.exec(text) ?? [];
  const fixed = /[*,]/.test(declared) ? undefined : declared;
  if (!header) return { type: fixed ?? "text/plain", bytes: Buffer.from(text) };
  const bytes = Buffer.from(text.slice(header.length), "base64");
  return { type: fixed ?? type ?? UNKNOWN_TYPE, bytes, name: name?.replace(/[\\/]/g, "_") };
}
