import type { JSX } from "preact";
import type { JsonSchema } from "../../../../core/protocol/wire.js";
import type { Details } from "../../wire.js";
import { laidOut } from "../json.js";
import { Section } from "../parts/layout.js";
import { HiddenSecret, Notice } from "../parts/notice.js";
import { draft } from "../state/drafts.js";
import { Members } from "./fields.js";
import { ArgumentsHistory } from "./history.js";
import { resolved } from "./schema.js";
import { fromStored, toStored } from "./stored.js";

const histories = new Map<string, ArgumentsHistory>();

export function argumentsOf(tool: string): ArgumentsHistory {
  const known = histories.get(tool);
  if (known) return known;
  const stored = draft(`arguments:${tool}`, "{}");
  const form = draft(`form:${tool}`, toStored({}));
  const history = new ArgumentsHistory(stored.peek(), fromStored(form.peek()));
  history.state.subscribe(({ now }) => {
    stored.value = now.text;
    form.value = toStored(now.value);
  });
  histories.set(tool, history);
  return history;
}

/** Puts the arguments of a call in its tool's form, where Undo brings back what was there. */
export function fillIn(tool: string, { input, ownInput = input }: Details): void {
  argumentsOf(tool).setText(laidOut(ownInput) ?? ownInput);
}

/** The form and the JSON show one value, so the two cannot disagree. */
export function Arguments({ schema, history }: { schema: JsonSchema; history: ArgumentsHistory }): JSX.Element {
  const { past, now, future } = history.state.value;
  const { value, text, problem } = now;
  const actions = (
    <span>
      <button type="button" class="quiet" aria-disabled={past.length === 0} onClick={() => history.undo()}>
        Undo
      </button>
      <button type="button" class="quiet" aria-disabled={future.length === 0} onClick={() => history.redo()}>
        Redo
      </button>
      <button type="button" class="quiet" onClick={() => history.setValue({})}>
        Clear
      </button>
    </span>
  );
  return (
    <div class="arguments">
      <Section title="Arguments" aside={actions}>
        <fieldset disabled={problem !== undefined}>
          <Members
            root={schema}
            schema={resolved(schema, schema)}
            value={value}
            onChange={(next) => history.setValue(next)}
            label=""
            depth={0}
          />
        </fieldset>
      </Section>
      <Section title="JSON">
        <textarea
          class="mono json-editor"
          aria-label="Arguments as JSON"
          aria-invalid={problem !== undefined}
          spellcheck={false}
          value={text}
          onInput={({ currentTarget }) => history.setText(currentTarget.value)}
        />
        <Notice tone="warning">{problem && `${problem}. The form waits until this is mended.`}</Notice>
        <HiddenSecret text={text} />
      </Section>
    </div>
  );
}
