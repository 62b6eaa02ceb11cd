import { ownMember } from "../../../../core/protocol/natives.js";
import type { JsonSchema } from "../../../../core/protocol/wire.js";
import { propertiesOf } from "../../../../core/schema/walk.js";
import { isNumber, isRecord, parseExactly, toText } from "../json.js";
import { canShow, kindOf, misfitOf, resolved, tagsOf, valuesOf, variantsOf } from "./schema.js";

// The form's value, which is all the state that it has. It is JSON with room for what JSON cannot hold: `undefined` for
// an item that is still empty, `Typed` and `Choice`. So whatever moves or restores a part takes all of that along.

/** A field's text, and the value that it stands for. */
export class Typed {
  readonly text: string;
  readonly value: unknown;
  readonly as: "number" | "json";

  /** Text that does not parse stands for itself, so `1.` can be typed, and a model's mistake can be tried. */
  constructor(text: string, as: Typed["as"]) {
    const { value = text } = parseExactly(text);
    this.text = text;
    this.value = as === "json" || (isNumber(value) && text === text.trim()) ? value : text;
    this.as = as;
  }
}

/** The value of a union. */
export class Choice {
  readonly value: unknown;
  /** The form in which the value was entered, unless that was in the JSON. */
  readonly form: number | undefined;
  /** By form, the value that it had when it was left. */
  readonly left: Readonly<Record<number, unknown>>;
  /** The forms whose value was only carried over, which an edit in another form outdates. */
  readonly copies: readonly number[];

  constructor(value: unknown, form: number | undefined, left: Choice["left"] = {}, copies: Choice["copies"] = []) {
    this.copies = copies;
    this.value = value;
    this.form = form;
    this.left = left;
  }

  edited(value: unknown, form: number | undefined): Choice {
    const left = Object.entries(this.form === undefined ? this.left : { ...this.left, [this.form]: this.value });
    return new Choice(value, form, Object.fromEntries(left.filter(([one]) => !this.copies.includes(Number(one)))));
  }
}

export function choiceOf(value: unknown): Choice {
  return value instanceof Choice ? value : new Choice(value, undefined);
}

/** The JSON that a value stands for. */
export function plain(value: unknown): unknown {
  if (value instanceof Typed) return value.value;
  if (value instanceof Choice) return plain(value.value);
  if (Array.isArray(value)) return value.map(plain).filter((item) => item !== undefined);
  if (!isRecord(value)) return value;
  const members = Object.entries(value).map(([key, member]) => [key, plain(member)]);
  return Object.fromEntries(members.filter(([, member]) => member !== undefined));
}

/** A value that stands for `json`, and keeps what it can of the `old` one. */
export function adopted(old: unknown, json: unknown): unknown {
  if (toText(plain(old)) === toText(json)) return old;
  if (old instanceof Typed) return json;
  if (old instanceof Choice) return old.edited(adopted(old.value, json), undefined);
  if (Array.isArray(old) && Array.isArray(json)) return adoptedItems(old, json);
  if (!isRecord(old) || !isRecord(json)) return json;
  return Object.fromEntries(
    Object.keys({ ...json, ...old }).map((key) => [key, adopted(ownMember(old, key), ownMember(json, key))]),
  );
}

/** Items may have moved, so each is taken for the old one that it equals, or else for the next that none equals. */
function adoptedItems(old: unknown[], json: unknown[]): unknown[] {
  const byText = new Map<string, unknown[]>();
  for (const item of old) {
    const text = toText(plain(item));
    byText.get(text)?.push(item) ?? byText.set(text, [item]);
  }
  const same = json.map((item) => byText.get(toText(item))?.shift());
  const changed = [...byText.values()].flat();
  return json.map((item, index) => (same[index] === undefined ? adopted(changed.shift(), item) : same[index]));
}

/** The place among `variants` of the one that shows a union's value. */
export function formOf(root: JsonSchema, variants: JsonSchema[], { value, form }: Choice): number {
  const json = plain(value);
  const entered = form === undefined ? undefined : variants[form];
  if (entered && (json === undefined || value instanceof Typed || canShow(root, entered, json))) return form as number;
  const misfits = variants.map((variant) => misfitOf(root, variant, json));
  return json === undefined ? 0 : misfits.indexOf(Math.min(...misfits));
}

/** A union's value in another form: the one that it had there, or else as much of the present one as fits. */
export function switched(
  root: JsonSchema,
  variants: JsonSchema[],
  choice: Choice,
  to: number,
  isRequired = false,
): Choice {
  const variant = variants[to] as JsonSchema;
  const left = { ...choice.left, [formOf(root, variants, choice)]: choice.value };
  const blank = blankOf(root, variant, isRequired);
  const earlier = new Choice(left[to], to, left, choice.copies);
  const wasFilled = ![toText(plain(blank)), ""].includes(toText(plain(earlier)));
  if (wasFilled && formOf(root, variants, earlier) === to) return earlier;
  const fitted = carried(root, variant, plain(choice));
  return new Choice(fitted === undefined ? blank : fitted, to, left, [...choice.copies, to]);
}

/** What a new item or form starts as. A number or a choice that nobody has made would be sent unseen, so those have none. */
export function blankOf(root: JsonSchema, schema: JsonSchema, isRequired = true): unknown {
  const kind = kindOf(root, schema);
  const [only, second] = valuesOf(root, schema) ?? [];
  if (kind === "choice") return second === undefined ? only : undefined;
  if (kind === "object") return Object.fromEntries(tagsOf(root, schema));
  if (kind === "union") return new Choice(undefined, 0);
  if (kind === "array") return [];
  return kind === "string" && isRequired ? "" : undefined;
}

/** The same JSON as another schema would have it, or `undefined` if it does not fit. */
function carried(root: JsonSchema, schema: JsonSchema, json: unknown): unknown {
  const kind = kindOf(root, schema);
  if (json === undefined || json === "") return undefined;
  if (kind === "object") {
    const properties = propertiesOf(schema);
    const shared = Object.entries(isRecord(json) ? json : {}).filter(([key]) => Object.hasOwn(properties, key));
    const members = shared.map(([key, member]) => [key, carried(root, resolved(root, properties[key]), member)]);
    return Object.fromEntries([...tagsOf(root, schema), ...members, ...tagsOf(root, schema)]);
  }
  if (kind === "array") {
    const items = (Array.isArray(json) ? json : json === null ? [] : [json]).map((item) =>
      carried(root, resolved(root, schema.items), item),
    );
    return items.filter((item) => item !== undefined);
  }
  if (kind === "union")
    return variantsOf(root, schema).some((variant) => canShow(root, variant, json)) ? json : undefined;
  const single = kind !== "json" && Array.isArray(json) && json.length === 1 ? json[0] : json;
  const respelt =
    typeof single === "string" ? new Typed(single, "number").value : isNumber(single) ? toText(single) : single;
  return [single, respelt].find((one) => misfitOf(root, schema, one) === 0);
}
