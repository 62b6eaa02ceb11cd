import type { JSX } from "preact";
import type { Step } from "../../wire.js";
import { HiddenSecret, Notice } from "../parts/notice.js";
import { CancelButton } from "../parts/step.js";
import { post, useAction } from "../state/api.js";
import { boundTo, draft } from "../state/drafts.js";
import { chosenModel } from "./model-choice.js";

export function Composer({ conversation, turns }: { conversation: string; turns: Step[] }): JSX.Element {
  const text = draft(`message:${conversation}`);
  const [error, act] = useAction();
  const model = chosenModel();
  const channel = turns[0]?.source ?? "dev";

  function send(event: Event): void {
    event.preventDefault();
    const sent = text.value;
    if (!sent.trim()) return;
    act(async () => {
      if (model?.endsWith(":")) throw new Error("Type the name of a model, above.");
      await post(["turns"], { conversation, text: sent, model });
      // The field is cleared last, so that a message that was refused is still there.
      if (text.value.startsWith(sent)) text.value = text.value.slice(sent.length);
    });
  }

  function onKeyDown(event: KeyboardEvent): void {
    if (event.key === "Enter" && !event.shiftKey && !event.isComposing) send(event);
    else if (event.key === "ArrowUp" && !text.value) text.value = turns.at(-1)?.input ?? "";
  }

  return (
    <form onSubmit={send}>
      <Notice tone="error">{error}</Notice>
      <HiddenSecret text={text.value} />
      <div class="composer">
        <textarea
          data-main-field
          aria-label="Message"
          rows={1}
          placeholder={model ? "Write a message" : "name key=value"}
          {...boundTo(text)}
          onKeyDown={onKeyDown}
        />
        <CancelButton label="Stop" step={turns.find(({ endedAt }) => endedAt === undefined)} />
        <button type="submit" class="primary">
          Send
        </button>
      </div>
      <p class="muted small">
        {channel === "dev"
          ? "Enter sends. Shift+Enter starts a new line."
          : `This conversation is from ${channel}. A reply to what you write here is not delivered there.`}
      </p>
    </form>
  );
}
