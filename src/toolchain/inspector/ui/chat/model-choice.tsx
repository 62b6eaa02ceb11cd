import type { Signal } from "@preact/signals";
import type { JSX } from "preact";
import { boundTo, draft } from "../state/drafts.js";
import { session } from "../state/feed.js";

/** As `provider:model`, or `undefined` for the built-in one. */
export function chosenModel(): string | undefined {
  const provider = providerDraft().value;
  return provider ? `${provider}:${modelDraft(provider).value.trim()}` : undefined;
}

/** A provider does not list its models, so the name is typed. */
export function ModelChoice(): JSX.Element {
  const provider = providerDraft();
  const model = modelDraft(provider.value);
  const live = (session.value?.extensions ?? [])
    .flatMap(({ providers }) => providers)
    .flatMap(({ id, chat }) => (chat ? [id] : []));
  return (
    <div class="model-choice">
      <select
        aria-label="Provider"
        value={provider.value}
        onChange={({ currentTarget }) => {
          provider.value = currentTarget.value;
        }}
      >
        <option value="">No language model</option>
        {[...new Set([...live, provider.value])].filter(Boolean).map((id) => (
          <option key={id} value={id}>
            {live.includes(id) ? id : `${id} (not running)`}
          </option>
        ))}
      </select>
      {provider.value && (
        <input aria-label="Model" placeholder="The model's name" spellcheck={false} {...boundTo(model)} />
      )}
    </div>
  );
}

/** A choice is kept for the `--model` under which it was made, so that a restart with another has its way. */
function providerDraft(): Signal<string> {
  return draft(`provider:${session.value?.model}`, session.value?.model?.split(":")[0]);
}

function modelDraft(provider: string): Signal<string> {
  const given = session.value?.model;
  return draft(`model:${given}:${provider}`, given?.startsWith(`${provider}:`) ? given.slice(provider.length + 1) : "");
}
