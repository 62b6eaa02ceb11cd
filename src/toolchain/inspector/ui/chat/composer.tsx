import type { JSX } from "preact";
import type { Details, Step } from "../../wire.js";
import { HiddenSecret, Notice } from "../parts/notice.js";
import { CancelButton } from "../parts/step.js";
import { get, post, useAction } from "../state/api.js";
import { boundTo, draft } from "../state/drafts.js";
import { isActive } from "../state/feed.js";
import { AttachButton, Attachments, attach, excessOf, files, uploadsOf } from "./attachments.js";
import { chosenModel } from "./model-choice.js";

export function Composer({ conversation, turns }: { conversation: string; turns: Step[] }): JSX.Element {
  // Conversations end with `golem dev`, so a text that belonged to one could not come back after a restart.
  const text = draft("message");
  const [error, act] = useAction();
  const model = chosenModel();
  const channel = turns[0]?.source ?? "dev";

  function send(event: Event): void {
    event.preventDefault();
    const [sent, attached] = [text.value, files.value];
    if ((!sent.trim() && attached.length === 0) || excessOf(attached)) return;
    act(async () => {
      if (model?.endsWith(":")) throw new Error("Type the name of a model, above.");
      await post(["turns"], { conversation, text: sent, files: await uploadsOf(attached), model });
      // The field is cleared last, so that a message that was refused is still there.
      if (text.value.startsWith(sent)) text.value = text.value.slice(sent.length);
      files.value = files.value.filter((file) => !attached.includes(file));
    });
  }

  function onKeyDown(event: KeyboardEvent): void {
    if (event.key === "Enter" && !event.shiftKey && !event.isComposing) send(event);
    else if (event.key === "ArrowUp" && !text.value) act(recall);
  }

  /** A step has only the start of a long message. */
  async function recall(): Promise<void> {
    const last = turns.findLast(({ wokenBy }) => !wokenBy);
    const { input = "", ownInput = input } = last ? await get<Details>(["steps", last.id]) : {};
    text.value ||= ownInput;
  }

  function takeFiles(event: Event, from: DataTransfer | null): void {
    if (!from?.files.length) return;
    event.preventDefault();
    attach(from.files);
  }

  return (
    <form onSubmit={send}>
      <Notice tone="error">{excessOf(files.value) ?? error}</Notice>
      <HiddenSecret text={text.value} />
      <Attachments />
      <div class="composer">
        <AttachButton />
        <textarea
          data-main-field
          aria-label="Message"
          rows={1}
          placeholder={model ? "Write a message" : "name key=value"}
          {...boundTo(text)}
          onKeyDown={onKeyDown}
          onPaste={(event) =>
            event.clipboardData?.types.includes("text/plain") || takeFiles(event, event.clipboardData)
          }
          onDragOver={(event) => event.dataTransfer?.types.includes("Files") && event.preventDefault()}
          onDrop={(event) => takeFiles(event, event.dataTransfer)}
        />
        <CancelButton label="Stop" step={turns.find((turn) => turn.isOwn && isActive(turn))} />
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
