import type { JSX } from "preact";
import { printable } from "../../../../core/util/text.js";
import type { Step } from "../../wire.js";
import { Notice } from "../parts/notice.js";
import { lostWords } from "../parts/status.js";
import { durationOf, Files, messageOf, StepLink } from "../parts/step.js";
import { withoutColours } from "../parts/text.js";
import { isOpenQuestion, stepOf } from "../state/feed.js";
import { linkTo } from "../state/route.js";

const CALLS_SHOWN = 50;
const NESTED_SHOWN = 12;

type Children = Map<string | undefined, Step[]>;

export function Turn({ turn, under }: { turn: Step; under: Children }): JSX.Element {
  const { id, output = "", status, wokenBy } = turn;
  const all = under.get(id) ?? [];
  const steps = all.filter(({ kind, said }) => kind !== "model" || said);
  const trimmed = all.findLast(({ isTrimmed }) => isTrimmed);
  const words = printable(messageOf(turn));
  return (
    <article class="chat-turn">
      {wokenBy ? (
        <p class="said">
          <span class="muted">{wokenBy} woke the agent: </span>
          {words}
        </p>
      ) : (
        <div class="bubble">
          <Files step={turn} areGiven />
          <p>{words}</p>
        </div>
      )}
      <Earlier count={steps.length - CALLS_SHOWN} id={id} />
      {steps.slice(-CALLS_SHOWN).map((step) =>
        step.said ? (
          <p key={step.id} class="reply">
            {printable(step.said)}
          </p>
        ) : (
          <Branch key={step.id} step={step} under={under} />
        ),
      )}
      {status === "running" && <p class="muted working">Working…</p>}
      <Files step={turn} />
      {status === "done" && (
        <p class="reply">
          {output ? printable(withoutColours(output)) : <span class="muted">The reply is empty.</span>}
        </p>
      )}
      {status === "failed" && <Notice tone="error">{output}</Notice>}
      {status === "cancelled" && <p class="muted">Stopped.</p>}
      {status === "unknown" && <p class="muted">No reply: {lostWords()}.</p>}
      {trimmed && (
        <a class="caution small" href={linkTo("timeline", trimmed.id)}>
          The model did not get all of this conversation. See what was left out
        </a>
      )}
      {status !== "running" && (
        <a class="muted small" href={linkTo("timeline", id)}>
          {[durationOf(turn), "Open in the timeline"].filter(Boolean).join(" · ")}
        </a>
      )}
    </article>
  );
}

/** A step, and the latest of those under it. */
export function Branch({ step, under }: { step: Step; under: Children }): JSX.Element {
  const nested = stepsUnder(step.id, under, 1);
  return (
    <>
      <Line step={step} />
      <Earlier count={nested.length - NESTED_SHOWN} id={step.id} />
      {nested.slice(-NESTED_SHOWN).map(({ step: one, depth }) => (
        <div key={one.id} style={{ marginLeft: `${Math.min(depth, 4) * 18}px` }}>
          <Line step={one} />
        </div>
      ))}
    </>
  );
}

function Earlier({ count, id }: { count: number; id: string }): JSX.Element | null {
  if (count <= 0) return null;
  return (
    <a class="muted small" href={linkTo("timeline", id)}>
      {count} earlier {count === 1 ? "step is" : "steps are"} in the timeline
    </a>
  );
}

function Line({ step }: { step: Step }): JSX.Element {
  const { kind, name, source, input, output, status } = step;
  return (
    <>
      {kind === "question" ? (
        <p class="said">
          <span class="muted">{source}: </span>
          {printable(input)}
          {name !== "tell" && <strong> {output ?? (status === "unknown" ? `(${lostWords()})` : "No answer.")}</strong>}
        </p>
      ) : (
        <StepLink step={step} />
      )}
      <Files step={step} />
    </>
  );
}

/** An open question has its card, and that of a sign-in says no more than the sign-in's own line. */
function stepsUnder(id: string, under: Children, depth: number): { step: Step; depth: number }[] {
  if (stepOf(id)?.kind === "sign-in") return [];
  const steps = (under.get(id) ?? []).filter((step) => !isOpenQuestion(step));
  return steps.flatMap((step) => [{ step, depth }, ...stepsUnder(step.id, under, depth + 1)]);
}
