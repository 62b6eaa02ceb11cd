import type { ComponentChildren, JSX } from "preact";
import { printable } from "../../../../core/util/text.js";
import type { Step } from "../../wire.js";
import { addressOf, post, useAction } from "../state/api.js";
import { isActive } from "../state/feed.js";
import { linkTo } from "../state/route.js";
import { Icon } from "./icon.js";
import { Notice } from "./notice.js";
import { Badges } from "./status.js";
import { withoutColours } from "./text.js";

const QUESTION_TITLES: Record<string, string> = {
  tell: "Message",
  ask: "Question",
  confirm: "Confirmation",
  approve: "Approval",
};

export function titleOf({ kind, name }: Step): string {
  const titles: Partial<Record<Step["kind"], string>> = {
    question: QUESTION_TITLES[name],
    task: `Task ${name}`,
    event: `Event from ${name}`,
    schedule: `Schedule ${name}`,
    "sign-in": `Sign-in to ${name}`,
    crash: `Crash of ${name}`,
  };
  return titles[kind] ?? name;
}

export function formatDuration(milliseconds: number): string {
  if (milliseconds < 1) return "<1 ms";
  if (milliseconds < 999.5) return `${Math.round(milliseconds)} ms`;
  if (milliseconds < 60_000) return `${(milliseconds / 1000).toFixed(1)} s`;
  return `${Math.floor(milliseconds / 60_000)} min ${Math.floor((milliseconds % 60_000) / 1000)} s`;
}

export function formatTime(time: number): string {
  return new Date(time).toLocaleTimeString([], { hourCycle: "h23" });
}

export function durationOf({ kind, startedAt, endedAt }: Step): string | undefined {
  return endedAt === undefined || kind === "crash" ? undefined : formatDuration(endedAt - startedAt);
}

/** A turn's message, or its events without the lines around them that only a model needs. */
export function messageOf({ input, wokenBy }: Step): string {
  if (!wokenBy) return input;
  return input
    .replace(/^\[Event from .*\n|\n\n\[The user did not write this.*$/gm, "")
    .replace(/^\[Its data, .*?\]/gm, "Data:");
}

/** A step in one line. */
export function StepLine({ step }: { step: Step }): JSX.Element {
  const { kind, input, output, status } = step;
  return (
    <>
      <span class={`kind ${kind} ${status}`}>
        <Icon name={kind} />
      </span>
      <span class="name">{kind === "turn" ? messageOf(step).slice(0, 200) || "(only files)" : titleOf(step)}</span>
      <span class="gist">
        {kind === "turn" ? step.name : kind !== "sign-in" && input.slice(0, 200)}
        {!["turn", "model", "crash"].includes(kind) && output && ` → ${withoutColours(output.slice(0, 200))}`}
      </span>
      <Badges step={step} />
    </>
  );
}

/** A step's line with its duration, which opens the step in the timeline. `children` go beside it. */
export function StepLink({ step, children }: { step: Step; children?: ComponentChildren }): JSX.Element {
  return (
    <div class="actions">
      <a class="call-line" href={linkTo("timeline", step.id)}>
        <StepLine step={step} />
        <span class="duration">{durationOf(step)}</span>
      </a>
      <CancelButton step={step} />
      {children}
    </div>
  );
}

export function SignInLink({ step }: { step: Step }): JSX.Element | null {
  if (!isActive(step)) return null;
  return (
    <a href={addressOf("steps", step.id, "sign-in")} target="_blank" rel="noreferrer">
      Open the sign-in page of {printable(step.name)}
    </a>
  );
}

/** The files of a step's output, or with `areGiven` those of its input. */
export function Files({ step, areGiven }: { step: Step; areGiven?: true }): JSX.Element | null {
  const { id, kind, name: owner, files = [] } = step;
  const shown = [...files.entries()].filter(([, { isGiven }]) => isGiven === areGiven);
  if (shown.length === 0) return null;
  return (
    <div class="files">
      {shown.map(([index, { name, isImage }]) => {
        const address = addressOf("steps", id, "files", index);
        return isImage ? (
          <img key={address} src={address} alt={kind === "call" ? `Returned by ${owner}` : printable(name)} />
        ) : (
          <a key={address} href={address} download={name}>
            {printable(name)}
          </a>
        );
      })}
    </div>
  );
}

export function CancelButton({
  step,
  label = "Cancel",
}: {
  step: Step | undefined;
  label?: string;
}): JSX.Element | null {
  const [error, act] = useAction();
  if (!step || !isActive(step) || !(step.isOwn || step.kind === "task")) return null;
  return (
    <>
      <button type="button" onClick={() => act(() => post(["steps", step.id, "cancel"]))}>
        {label}
      </button>
      <Notice tone="error">{error}</Notice>
    </>
  );
}
