import type { JSX } from "preact";
import { useId, useState } from "preact/hooks";
import type { JsonObject } from "../../../../core/protocol/json.js";
import type { JsonSchema } from "../../../../core/protocol/wire.js";
import { propertiesOf, requiredOf } from "../../../../core/schema/walk.js";
import { isRecord } from "../json.js";
import { Icon } from "../parts/icon.js";
import { ChoiceInput, type FieldProps, JsonInput, NumberInput, StringInput } from "./inputs.js";
import {
  blankOf,
  canShow,
  type FieldKind,
  keptFor,
  kindOf,
  limitsOf,
  misfitsOf,
  nameOf,
  resolved,
  tagsOf,
  typeOf,
  variantsOf,
} from "./schema.js";

/** A type may hold itself. */
const DEEPEST = 8;
/** A longer list is easier to edit as JSON. */
const MOST_ITEMS = 100;

const FIELDS: Record<FieldKind, (props: FieldProps) => JSX.Element> = {
  ...{ choice: ChoiceInput, string: StringInput, number: NumberInput, json: JsonInput },
  ...{ object: ObjectField, array: ArrayField, union: UnionField },
};

function Field(props: FieldProps): JSX.Element {
  const { root, schema, value, depth } = props;
  const kind = kindOf(root, schema);
  // A JSON field that has the focus stays, or it would be replaced at the key that mends its value.
  const [isTypingJson, setTypingJson] = useState(false);
  const fits = value === undefined || canShow(root, schema, value) || (kind === "number" && typeof value === "string");
  const isTooLarge = depth > DEEPEST || (Array.isArray(value) && value.length > MOST_ITEMS);
  const View = FIELDS[kind];
  if (fits && !isTooLarge && !isTypingJson) return <View {...props} />;
  return (
    <div onFocusIn={() => setTypingJson(true)} onFocusOut={() => setTypingJson(false)}>
      <JsonInput {...props} />
    </div>
  );
}

/** The fields of an object. */
export function Members({ root, schema, value, onChange, label, depth, isVariant }: FieldProps): JSX.Element {
  const members = (value ?? {}) as JsonObject;
  const properties = propertiesOf(schema);
  const keys = Object.keys(properties);
  const filledTags = (isVariant ? tagsOf(root, schema) : []).flatMap(([key, tag]) =>
    members[key] === tag ? [key] : [],
  );
  const others = Object.keys(members).filter((key) => !Object.hasOwn(properties, key));
  return (
    <>
      {keys
        .filter((key) => !filledTags.includes(key))
        .map((key) => (
          <Member
            key={key}
            name={key}
            {...{ root, depth: depth + 1, label: label ? `${label}.${key}` : key }}
            schema={resolved(root, properties[key])}
            isRequired={requiredOf(schema).includes(key)}
            value={Object.hasOwn(members, key) ? members[key] : undefined}
            onChange={(member) => onChange({ ...members, [key]: member })}
          />
        ))}
      {keys.length === 0 && (
        <p class="muted">
          {schema.additionalProperties || schema.anyOf || schema.oneOf
            ? "Write these arguments as JSON."
            : "It takes no arguments."}
        </p>
      )}
      {keys.length > 0 && others.length > 0 && <p class="muted small">Only in the JSON: {others.join(", ")}</p>}
    </>
  );
}

function Member({ name, ...props }: FieldProps & { name: string }): JSX.Element {
  const { schema, isRequired } = props;
  const id = useId();
  const facts = [typeOf(schema), ...(isRequired ? ["required"] : []), ...limitsOf(schema)];
  return (
    <div class="field">
      <label for={id}>
        <span class="mono">{name}</span> <span class="muted small">{facts.join(" · ")}</span>
      </label>
      {typeof schema.description === "string" && <p class="muted hint">{schema.description}</p>}
      <Field {...props} id={id} />
    </div>
  );
}

function ObjectField(props: FieldProps): JSX.Element {
  const { root, schema, value, onChange, label, depth, isRequired } = props;
  // Fields are made only for what is there, or a type that holds itself twice would have thousands.
  if (value === undefined && (!isRequired || depth > 2))
    return <AddButton label={`Add ${label}`} onClick={() => onChange(blankOf(root, schema))} />;
  return (
    <div class="group">
      <Members {...props} value={value ?? blankOf(root, schema)} />
      {!isRequired && <LeaveOut {...props} />}
    </div>
  );
}

function ArrayField(props: FieldProps): JSX.Element {
  const { root, schema, value, onChange, label, depth, isRequired } = props;
  const items = (value ?? []) as unknown[];
  const item = resolved(root, schema.items);
  const change = (next: unknown[]): void => onChange(next.length > 0 || isRequired ? next : undefined);
  return (
    <div class="group">
      {[...items.entries()].map(([index, member]) => (
        <div class="item" key={index}>
          <div>
            <Field
              {...{ root, schema: item, value: member, depth: depth + 1, label: `${label}[${index}]` }}
              isRequired
              onChange={(next) => change(items.with(index, next === undefined ? "" : next))}
            />
          </div>
          <button
            type="button"
            class="quiet"
            aria-label={`Remove ${label}[${index}]`}
            onClick={() => change(items.toSpliced(index, 1))}
          >
            <Icon name="remove" />
          </button>
        </div>
      ))}
      <div class="actions">
        <AddButton label={`Add to ${label}`} onClick={() => change([...items, blankOf(root, item)])} />
        {isRequired && value === undefined && (
          <button type="button" class="quiet" onClick={() => change([])}>
            Send an empty list
          </button>
        )}
      </div>
    </div>
  );
}

function UnionField(props: FieldProps): JSX.Element {
  const { root, schema, value, onChange, label, depth } = props;
  const variants = variantsOf(root, schema);
  // Several may be able to show a value, and a half-typed one may suit none.
  const [picked, setPicked] = useState(0);
  const misfits = variants.map((variant) => misfitsOf(root, variant, value));
  const isTypingNumber = typeof value === "string" && kindOf(root, variants[picked] ?? {}) === "number";
  const least = Math.min(...misfits);
  const isKept = picked < variants.length && (value === undefined || isTypingNumber || misfits[picked] === least);
  const chosen = isKept ? picked : misfits.indexOf(least);
  function pick(index: number): void {
    const variant = variants[index] as JsonSchema;
    const blank = blankOf(root, variant);
    setPicked(index);
    onChange(isRecord(blank) ? { ...blank, ...keptFor(root, variant, value) } : blank);
  }
  function change(next: unknown): void {
    setPicked(chosen);
    onChange(next);
  }
  return (
    <div class="group">
      <select
        aria-label={`The form of ${label}`}
        value={String(chosen)}
        onChange={({ currentTarget }) => pick(Number(currentTarget.value))}
      >
        {[...variants.entries()].map(([index, variant]) => (
          <option key={index} value={String(index)}>
            {nameOf(root, variant)}
          </option>
        ))}
      </select>
      <Field {...props} schema={variants[chosen] as JsonSchema} depth={depth + 1} onChange={change} isVariant />
    </div>
  );
}

function AddButton({ label, onClick }: { label: string; onClick(): void }): JSX.Element {
  return (
    <button type="button" class="quiet" onClick={onClick}>
      <Icon name="add" /> {label}
    </button>
  );
}

function LeaveOut({ label, onChange }: FieldProps): JSX.Element {
  return (
    <button type="button" class="quiet" onClick={() => onChange(undefined)}>
      <Icon name="remove" /> Leave out {label}
    </button>
  );
}
