import type { JSX } from "preact";
import type { JsonObject } from "../../../../core/protocol/json.js";
import type { JsonSchema } from "../../../../core/protocol/wire.js";
import { propertiesOf, requiredOf } from "../../../../core/schema/walk.js";
import { Icon } from "../parts/icon.js";
import { ChoiceInput, type FieldProps, JsonInput, NumberInput, StringInput } from "./inputs.js";
import { canShow, type FieldKind, kindOf, limitsOf, nameOf, resolved, tagsOf, typeOf, variantsOf } from "./schema.js";
import { blankOf, choiceOf, formOf, plain, switched, Typed } from "./value.js";

/** A type may hold itself. */
const DEEPEST = 8;
/** A longer list is easier to edit as JSON. */
const MOST_ITEMS = 100;

const FIELDS: Record<FieldKind, (props: FieldProps) => JSX.Element> = {
  ...{ choice: ChoiceInput, string: StringInput, number: NumberInput, json: JsonInput },
  ...{ object: ObjectField, array: ArrayField, union: UnionField },
};

/** No field has state of its own. A save may have changed the schema, so the value may have been made by another kind. */
function Field(props: FieldProps): JSX.Element {
  const { root, schema, depth } = props;
  const kind = kindOf(root, schema);
  const value = kind === "union" ? props.value : choiceOf(props.value).value;
  const json = plain(value);
  const fits = json === undefined || canShow(root, schema, json) || (kind === "number" && typeof json === "string");
  const isTooLarge = depth > DEEPEST || (Array.isArray(json) && json.length > MOST_ITEMS);
  const isTyped = value instanceof Typed;
  const View = !fits || isTooLarge || (isTyped && value.as === "json") ? JsonInput : FIELDS[kind];
  return <View {...props} value={isTyped && View !== JsonInput && View !== NumberInput ? json : value} />;
}

/** The fields of an object. */
export function Members({ root, schema, value, onChange, label, depth, isVariant }: FieldProps): JSX.Element {
  const members = (value ?? {}) as JsonObject;
  const properties = propertiesOf(schema);
  const keys = Object.keys(properties);
  const filledTags = (isVariant ? tagsOf(root, schema) : []).flatMap(([key, tag]) =>
    plain(members[key]) === tag ? [key] : [],
  );
  const others = Object.keys(members).filter(
    (key) => !Object.hasOwn(properties, key) && plain(members[key]) !== undefined,
  );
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
  const { schema, isRequired, label } = props;
  const id = `field ${label}`;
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
              onChange={(next) => change(items.with(index, next))}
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
        <AddButton addsItem label={`Add to ${label}`} onClick={() => change([...items, blankOf(root, item)])} />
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
  const { root, schema, onChange, label, depth, isRequired } = props;
  const variants = variantsOf(root, schema);
  const choice = choiceOf(props.value);
  const form = formOf(root, variants, choice);
  return (
    <div class="group">
      <select
        aria-label={`The form of ${label}`}
        value={String(form)}
        onChange={({ currentTarget }) =>
          onChange(switched(root, variants, choice, Number(currentTarget.value), isRequired))
        }
      >
        {[...variants.entries()].map(([index, variant]) => (
          <option key={index} value={String(index)}>
            {nameOf(root, variant)}
          </option>
        ))}
      </select>
      <Field
        {...props}
        schema={variants[form] as JsonSchema}
        value={choice.value}
        depth={depth + 1}
        onChange={(next) => onChange(choice.edited(next, form))}
        isVariant
      />
    </div>
  );
}

function AddButton({ label, addsItem, onClick }: { label: string; addsItem?: true; onClick(): void }): JSX.Element {
  return (
    <button type="button" class="quiet" data-adds-item={addsItem} onClick={onClick}>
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
