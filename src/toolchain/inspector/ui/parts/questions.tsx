import type { JSX } from "preact";
import { printable } from "../../../../core/util/text.js";
import type { Step } from "../../wire.js";
import { post, useAction } from "../state/api.js";
import { boundTo, draft } from "../state/drafts.js";
import { openQuestions } from "../state/feed.js";
import { linkTo } from "../state/route.js";
import { Notice } from "./notice.js";
import { titleOf } from "./step.js";

const SHOWN = 3;
const CONSENT_LABELS: Record<string, string> = { yes: "Yes", no: "No", always: "Always, for this run" };

/** Shown on every screen, since a call waits for each. No question takes the focus, or a stray key could answer it. */
export function OpenQuestions(): JSX.Element {
  const questions = openQuestions.value;
  return (
    <section class="questions" aria-label="Questions" aria-live="polite">
      {questions.slice(0, SHOWN).map((step) => (
        <Question key={step.id} step={step} />
      ))}
      {questions.length > SHOWN && <p class="muted">{questions.length - SHOWN} more are waiting.</p>}
    </section>
  );
}

function Question({ step }: { step: Step }): JSX.Element {
  const { id, name, source, input, choices } = step;
  const [error, act] = useAction();
  const typed = draft(`answer:${id}`);
  const answer = (given?: string | number): void => act(() => post(["steps", id, "answer"], { answer: given }));
  return (
    <form
      class="question-card"
      onSubmit={(event) => {
        event.preventDefault();
        answer(typed.value);
      }}
    >
      <a class="muted" href={linkTo("timeline", id)}>
        {titleOf(step)} from {source}
        {input.endsWith("…") && ". Open it to see all of it."}
      </a>
      <p class={name === "approve" ? "mono" : ""}>{printable(input)}</p>
      <div class="actions">
        {choices?.map((choice, index) => (
          <button key={choice} type="button" onClick={() => answer(index)}>
            {name === "ask" ? choice : CONSENT_LABELS[choice]}
          </button>
        )) ?? (
          <>
            <input aria-label="Your answer" {...boundTo(typed)} />
            <button type="submit" class="primary">
              Answer
            </button>
          </>
        )}
        {name === "ask" && (
          <button type="button" class="quiet" onClick={() => answer()}>
            Give no answer
          </button>
        )}
      </div>
      <Notice tone="error">{error}</Notice>
    </form>
  );
}
