import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { JsonSchema } from "../../../../core/protocol/wire.js";
import { isNumber, parseExactly, toText } from "../json.js";
import { valuesOf } from "./schema.js";

/** A `value` of `undefined` is an argument that is left out. */
export interface FieldProps {
  root: JsonSchema;
  schema: JsonSchema;
  value: unknown;
  onChange(value: unknown): void;
  /** The path from the top, such as `items[0].name`. */
  label: string;
  depth: number;
  isRequired?: boolean;
  /** The field is one form of a union, whose own choice shows its tag. */
  isVariant?: boolean;
  /** The id that the field's label refers to. */
  id?: string;
}

export function ChoiceInput({ root, schema, value, onChange, label, isRequired, id }: FieldProps): JSX.Element {
  const values = valuesOf(root, schema) ?? [];
  const chosen = values.findIndex((one) => toText(one) === toText(value));
  return (
    <select
      id={id}
      aria-label={label}
      value={String(chosen)}
      onChange={({ currentTarget }) => onChange(values[Number(currentTarget.value)])}
    >
      <option value="-1">{isRequired ? "Choose…" : (defaultHintOf(schema) ?? "Leave out")}</option>
      {values.map((one, index) => (
        <option key={toText(one)} value={String(index)}>
          {typeof one === "string" && one ? one : toText(one)}
        </option>
      ))}
    </select>
  );
}

export function StringInput({ schema, value, onChange, label, isRequired, id }: FieldProps): JSX.Element {
  return (
    <textarea
      {...{ id, rows: 1, "aria-label": label, spellcheck: false, placeholder: defaultHintOf(schema) }}
      value={(value as string | undefined) ?? ""}
      onInput={({ currentTarget }) => onChange(currentTarget.value || (isRequired ? "" : undefined))}
    />
  );
}

/** Text that is no number is kept as a string, so `1.` can be typed, and a model's mistake can be tried. */
export function NumberInput({ schema, value, onChange, label, id }: FieldProps): JSX.Element {
  const isText = typeof value === "string";
  function change(text: string): void {
    const parsed = text === text.trim() ? parseExactly(text).value : undefined;
    onChange(isNumber(parsed) ? parsed : text || undefined);
  }
  return (
    <input
      {...{ id, "aria-label": label, "aria-invalid": isText, autocomplete: "off", placeholder: defaultHintOf(schema) }}
      inputMode="decimal"
      value={isText ? value : toText(value)}
      onInput={({ currentTarget }) => change(currentTarget.value)}
    />
  );
}

/** The field for a value that no other field can show. Text that is no JSON is kept as a string. */
export function JsonInput({ schema, value, onChange, label, id }: FieldProps): JSX.Element {
  const [typed, setTyped] = useState("");
  const read = (text: string): unknown => {
    const { value: parsed = text } = parseExactly(text);
    return text ? parsed : undefined;
  };
  function change(text: string): void {
    setTyped(text);
    onChange(read(text));
  }
  return (
    <textarea
      {...{ id, rows: 1, "aria-label": label, spellcheck: false, placeholder: defaultHintOf(schema) ?? "JSON" }}
      class="mono"
      value={toText(read(typed)) === toText(value) ? typed : toText(value)}
      onInput={({ currentTarget }) => change(currentTarget.value)}
    />
  );
}

function defaultHintOf({ default: fallback }: JsonSchema): string | undefined {
  return fallback === undefined ? undefined : `Default: ${JSON.stringify(fallback)}`;
}
