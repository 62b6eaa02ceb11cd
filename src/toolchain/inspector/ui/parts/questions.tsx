import { type Signal, signal } from "@preact/signals";
import type { JSX } from "preact";
import { printable } from "../../../../core/util/text.js";
import type { Step } from "../../wire.js";
import { post, useAction } from "../state/api.js";
import { boundTo } from "../state/drafts.js";
import { openQuestions, stepOf } from "../state/feed.js";
import { linkTo } from "../state/route.js";
import { Notice } from "./notice.js";
import { SignInLink, titleOf } from "./step.js";

const SHOWN = 3;
const CONSENT_LABELS: Record<string, string> = { yes: "Yes", no: "No", always: "Always, for this run" };

/** An answer may be a password, so the browser does not store it. */
const answers = new Map<string, Signal<string>>();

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
  const typed = answers.get(id) ?? signal("");
  answers.set(id, typed);
  const parent = stepOf(step.parent);
  const signIn = parent?.kind === "sign-in" ? parent : undefined;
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
        {signIn ? "Sign-in" : titleOf(step)} from {source}
        {input.endsWith("…") && ". Open it to see all of it."}
      </a>
      {signIn && <SignInLink step={signIn} />}
      <p class={name === "approve" ? "mono" : ""}>{printable(signIn ? nextStepIn(input) : input)}</p>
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
          <button type="button" class="quiet" onClick={() => answer(signIn && "skip")}>
            {signIn ? "Skip" : "Give no answer"}
          </button>
        )}
      </div>
      <Notice tone="error">{error}</Notice>
    </form>
  );
}

/** A sign-in's message is Markdown for a chat. The card has a link and a button for all but the paragraph after the address. */
function nextStepIn(message: string): string {
  return (message.split("\n\n").at(-2) ?? "").replace(/\\(.)/g, "$1");
}
