import { isRecord, parseExactly, toText } from "../json.js";
import { Choice, Typed } from "./value.js";

// A form's value as the browser stores it. The arguments' own JSON would lack the other forms of each union.

const FORMAT = 1;

interface Stored {
  json?: string;
  typed?: [text: string, as: Typed["as"]];
  choice?: { value: Stored; form?: number; left: Stored; copies: readonly number[] };
  items?: Stored[];
  members?: [key: string, member: Stored][];
}

export function toStored(value: unknown): string {
  return JSON.stringify({ format: FORMAT, value: encoded(value) });
}

/** `undefined` for any text that this release did not store. */
export function fromStored(text: string): unknown {
  const { format, value } = Object(parseExactly(text).value);
  return format === FORMAT ? decoded(value) : undefined;
}

function encoded(value: unknown): Stored {
  if (value instanceof Typed) return { typed: [value.text, value.as] };
  if (value instanceof Choice) return { choice: { ...value, value: encoded(value.value), left: encoded(value.left) } };
  if (Array.isArray(value)) return { items: value.map(encoded) };
  if (isRecord(value)) return { members: Object.entries(value).map(([key, member]) => [key, encoded(member)]) };
  return { json: toText(value) };
}

function decoded({ json = "", typed, choice, items, members }: Stored): unknown {
  if (typed) return new Typed(...typed);
  if (choice)
    return new Choice(decoded(choice.value), choice.form, decoded(choice.left) as Choice["left"], choice.copies);
  if (members) return Object.fromEntries(members.map(([key, member]) => [key, decoded(member)]));
  return items ? items.map(decoded) : parseExactly(json).value;
}
