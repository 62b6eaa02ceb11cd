import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import { wordsOf } from "../../../../core/util/text.js";
import type { SavedTest, Step } from "../../wire.js";
import { Notice } from "../parts/notice.js";
import { Text } from "../parts/text.js";
import { ApiError, get, post, useAction } from "../state/api.js";

const NAME_WORDS = 5;
const NAME_LENGTH = 60;

/** `first` is the conversation's first turn that has ended. */
export function SaveTest({ conversation, first }: { conversation: string; first: Step | undefined }): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const [name, setName] = useState("");
  const [taken, setTaken] = useState<string>();
  const [saved, setSaved] = useState<SavedTest>();
  const [omissions, setOmissions] = useState<string[]>([]);
  const [error, act] = useAction();

  function open(): void {
    setName(
      wordsOf(first?.input ?? "")
        .slice(0, NAME_WORDS)
        .join("-")
        .slice(0, NAME_LENGTH),
    );
    setSaved(undefined);
    setTaken(undefined);
    setOmissions([]);
    // Saving gives them too, or the reason why it cannot.
    get<string[]>(["omissions", conversation]).then(setOmissions, () => {});
    dialog.current?.showModal();
  }

  /** Only its own button replaces a file, so that no repeated Enter can. */
  function save(event: Event, replace = false): void {
    event.preventDefault();
    act(() =>
      post<SavedTest>(["recordings"], { conversation, name, replace }).then(setSaved, (failure) => {
        if (failure instanceof ApiError && failure.status === 409) setTaken(name);
        throw failure;
      }),
    );
  }

  return (
    <>
      <button type="button" disabled={!first} onClick={open}>
        Save as test
      </button>
      <dialog ref={dialog} aria-label="Save as test">
        <form onSubmit={save}>
          <h2>Save as test</h2>
          {saved ? (
            <>
              <Notice tone="good">
                Saved as <code>{saved.file}</code>. This command plays it against your tools, with no model:
              </Notice>
              <Text text={saved.command} />
            </>
          ) : (
            <>
              <p class="muted">
                This conversation goes into test/recordings, with secrets left out. A replay fails when a tool's result
                or schema has changed.
              </p>
              <label class="field">
                Name
                <input
                  required
                  spellcheck={false}
                  value={name}
                  onInput={({ currentTarget }) => setName(currentTarget.value)}
                />
              </label>
              <Notice tone="error">{error}</Notice>
            </>
          )}
          <Omissions sentences={saved?.omissions ?? omissions} />
          <div class="actions end">
            <button type="button" onClick={() => dialog.current?.close()}>
              {saved ? "Close" : "Cancel"}
            </button>
            {!saved && taken === name && (
              <button type="button" onClick={(event) => save(event, true)}>
                Replace it
              </button>
            )}
            {!saved && (
              <button type="submit" class="primary">
                Save
              </button>
            )}
          </div>
        </form>
      </dialog>
    </>
  );
}

function Omissions({ sentences }: { sentences: string[] }): JSX.Element | null {
  if (sentences.length === 0) return null;
  return (
    <Notice tone="warning">
      <strong>What the test leaves out</strong>
      <ul>
        {sentences.map((sentence) => (
          <li key={sentence}>{sentence}</li>
        ))}
      </ul>
    </Notice>
  );
}
