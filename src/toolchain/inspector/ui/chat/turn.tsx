import type { JSX } from "preact";
import { printable } from "../../../../core/util/text.js";
import type { Step } from "../../wire.js";
import { Notice } from "../parts/notice.js";
import { durationOf, Files, StepLink } from "../parts/step.js";
import { linkTo } from "../state/route.js";

const STEPS_SHOWN = 12;

type Children = Map<string | undefined, Step[]>;

export function Turn({ turn, under }: { turn: Step; under: Children }): JSX.Element {
  const { id, input, output = "", status } = turn;
  const steps = stepsOf(id, under, 0).filter(({ step }) => step.kind !== "model" && step.status !== "waiting");
  return (
    <article class="chat-turn">
      <p class="bubble">{printable(input)}</p>
      {steps.length > STEPS_SHOWN && (
        <a class="muted" href={linkTo("timeline", id)}>
          {steps.length - STEPS_SHOWN} earlier steps are in the timeline
        </a>
      )}
      {steps.slice(-STEPS_SHOWN).map(({ step, depth }) => (
        <div key={step.id} style={{ marginLeft: `${Math.min(depth, 4) * 18}px` }}>
          {step.kind === "question" ? <Said step={step} /> : <Call step={step} />}
        </div>
      ))}
      {status === "running" && <p class="muted working">Working…</p>}
      {status === "done" && (
        <p class="reply">{output ? printable(output) : <span class="muted">The reply is empty.</span>}</p>
      )}
      <Files step={turn} />
      {status === "failed" && <Notice tone="error">{output}</Notice>}
      {status === "cancelled" && <p class="muted">Stopped.</p>}
      {status !== "running" && (
        <a class="muted small" href={linkTo("timeline", id)}>
          {durationOf(turn)} · Open in the timeline
        </a>
      )}
    </article>
  );
}

function Call({ step }: { step: Step }): JSX.Element {
  return (
    <>
      <StepLink step={step} />
      <Files step={step} />
    </>
  );
}

/** What an extension said to the person, with their answer. */
export function Said({ step }: { step: Step }): JSX.Element {
  const { name, source, input, output } = step;
  return (
    <>
      <p class="said">
        <span class="muted">{source}: </span>
        {printable(input)}
        {name !== "tell" && <strong> {output ?? "No answer."}</strong>}
      </p>
      <Files step={step} />
    </>
  );
}

function stepsOf(id: string, under: Children, depth: number): { step: Step; depth: number }[] {
  return (under.get(id) ?? []).flatMap((step) => [{ step, depth }, ...stepsOf(step.id, under, depth + 1)]);
}
