import type { JSX } from "preact";
import type { JsonSchema } from "../../../../core/protocol/wire.js";
import { toText } from "../json.js";
import { valuesOf } from "./schema.js";
import { plain, Typed } from "./value.js";

const EXAMPLES: Record<string, string> = {
  "date-time": "2030-01-31T09:30:00Z",
  date: "2030-01-31",
  time: "09:30:00Z",
  duration: "PT1H30M",
};
const WITHOUT_ZONE = /^(\d{4}-\d\d-\d\d[T ])?\d\d:\d\d(:\d\d(\.\d+)?)?$|^\d{4}-\d\d-\d\d$/;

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
  const spellings = new Set(values.map(toText));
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
          {typeof one === "string" && one && !spellings.has(one) ? one : toText(one)}
        </option>
      ))}
    </select>
  );
}

export function StringInput({ schema, value, onChange, label, isRequired, id }: FieldProps): JSX.Element {
  const text = (value as string | undefined) ?? "";
  const example = Object.hasOwn(EXAMPLES, String(schema.format)) ? EXAMPLES[String(schema.format)] : undefined;
  const lacksZone = example?.endsWith("Z") && WITHOUT_ZONE.test(text);
  return (
    <>
      <textarea
        {...{ id, rows: 1, "aria-label": label, spellcheck: false, placeholder: defaultHintOf(schema) }}
        value={text}
        onInput={({ currentTarget }) => onChange(currentTarget.value || (isRequired ? "" : undefined))}
      />
      {example && (
        <p class={`small ${lacksZone ? "caution" : "muted"}`}>
          {lacksZone && `The time zone is missing. End the time with Z for UTC, or with an offset such as +01:00. `}
          Example: {example}
        </p>
      )}
    </>
  );
}

export function NumberInput({ schema, value, onChange, label, id }: FieldProps): JSX.Element {
  const isText = typeof plain(value) === "string";
  return (
    <input
      {...{ id, "aria-label": label, "aria-invalid": isText, autocomplete: "off", placeholder: defaultHintOf(schema) }}
      inputMode="decimal"
      value={value instanceof Typed ? value.text : isText ? String(value) : toText(value)}
      onInput={({ currentTarget: { value: text } }) => onChange(text ? new Typed(text, "number") : undefined)}
    />
  );
}

/** The field for a value that no other can show. It stays until it loses the focus, or a key that mends the value would replace it. */
export function JsonInput({ schema, value, onChange, label, id }: FieldProps): JSX.Element {
  return (
    <textarea
      {...{ id, rows: 1, "aria-label": label, spellcheck: false, placeholder: defaultHintOf(schema) ?? "JSON" }}
      class="mono"
      value={value instanceof Typed && value.as === "json" ? value.text : toText(plain(value))}
      onInput={({ currentTarget: { value: text } }) => onChange(text ? new Typed(text, "json") : undefined)}
      onBlur={() => value instanceof Typed && onChange(value.value)}
    />
  );
}

function defaultHintOf({ default: fallback }: JsonSchema): string | undefined {
  return fallback === undefined ? undefined : `Default: ${JSON.stringify(fallback)}`;
}
