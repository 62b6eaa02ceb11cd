import type { Signal } from "@preact/signals";
import type { JSX } from "preact";
import { useRef } from "preact/hooks";
import type { JsonObject } from "../../../../core/protocol/json.js";
import type { JsonSchema } from "../../../../core/protocol/wire.js";
import { isRecord, parseExactly, toText } from "../json.js";
import { Section } from "../parts/layout.js";
import { HiddenSecret, Notice } from "../parts/notice.js";
import { boundTo } from "../state/drafts.js";
import { Members } from "./fields.js";
import { resolved } from "./schema.js";

/** The JSON text is the only copy of the arguments. The form reads it and writes it, so the two cannot disagree. */
export function Arguments({ schema, text }: { schema: JsonSchema; text: Signal<string> }): JSX.Element {
  const { value, error } = parseExactly(text.value.trim() || "{}");
  const problem = error ?? (isRecord(value) ? undefined : "The arguments must be a JSON object");
  // While the text is half typed, the form stays as it was.
  const lastGood = useRef<JsonObject>({});
  if (isRecord(value)) lastGood.current = value;
  const write = (next: unknown): void => {
    text.value = toText(next);
  };
  return (
    <div class="arguments">
      <Section title="Arguments">
        <fieldset disabled={problem !== undefined}>
          <Members
            root={schema}
            schema={resolved(schema, schema)}
            value={lastGood.current}
            onChange={write}
            label=""
            depth={0}
          />
        </fieldset>
      </Section>
      <Section
        title="JSON"
        aside={
          <button type="button" class="quiet" onClick={() => write({})}>
            Clear
          </button>
        }
      >
        <textarea
          class="mono json-editor"
          aria-label="Arguments as JSON"
          aria-invalid={problem !== undefined}
          spellcheck={false}
          {...boundTo(text)}
        />
        <Notice tone="warning">{problem && `${problem}. The form waits until this is mended.`}</Notice>
        <HiddenSecret text={text.value} />
      </Section>
    </div>
  );
}
