import type { JSX } from "preact";
import { printable } from "../../../../core/util/text.js";
import type { Step } from "../../wire.js";
import { addressOf, post, useAction } from "../state/api.js";
import { linkTo } from "../state/route.js";
import { Icon } from "./icon.js";
import { Badge, Notice } from "./notice.js";

const QUESTION_TITLES: Record<string, string> = {
  tell: "Message",
  ask: "Question",
  confirm: "Confirmation",
  approve: "Approval",
};

export function titleOf({ kind, name }: Step): string {
  return kind === "question" ? (QUESTION_TITLES[name] ?? name) : name;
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

export function durationOf({ startedAt, endedAt }: Step): string | undefined {
  return endedAt === undefined ? undefined : formatDuration(endedAt - startedAt);
}

/** A step in one line. */
export function StepLine({ step }: { step: Step }): JSX.Element {
  const { kind, input, output, status } = step;
  return (
    <>
      <span class={`kind ${kind} ${status}`}>
        <Icon name={kind} />
      </span>
      <span class="name">{kind === "turn" ? input.slice(0, 200) : titleOf(step)}</span>
      <span class="gist">
        {kind === "turn" ? step.name : input.slice(0, 200)}
        {(kind === "call" || kind === "question") && output && ` → ${output.slice(0, 200)}`}
      </span>
      <Marks step={step} />
    </>
  );
}

/** A step's line with its duration, which opens the step in the timeline. */
export function StepLink({ step }: { step: Step }): JSX.Element {
  return (
    <a class="call-line" href={linkTo("timeline", step.id)}>
      <StepLine step={step} />
      <span class="duration">{durationOf(step)}</span>
    </a>
  );
}

/** What is unusual about a step. */
export function Marks({ step: { status, repairs, progress, kind } }: { step: Step }): JSX.Element {
  const count = progress && (progress.total ? `${progress.done}/${progress.total}` : progress.done);
  return (
    <>
      {repairs && <Badge tone="warning">{repairs === "dropped" ? "key dropped" : repairs}</Badge>}
      {status === "failed" && <Badge tone="error">failed</Badge>}
      {status === "cancelled" && <Badge>{kind === "question" ? "no answer" : "cancelled"}</Badge>}
      {status === "waiting" && <Badge tone="warning">waiting</Badge>}
      {status === "running" && <Badge>{count ?? "running"}</Badge>}
    </>
  );
}

export function Files({ step: { id, kind, name: owner, files = [] } }: { step: Step }): JSX.Element | null {
  if (files.length === 0) return null;
  return (
    <div class="files">
      {files.map(({ name, isImage }, index) => {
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
  if (!step?.isOwn || step.endedAt !== undefined) return null;
  return (
    <>
      <button type="button" onClick={() => act(() => post(["steps", step.id, "cancel"]))}>
        {label}
      </button>
      <Notice tone="error">{error}</Notice>
    </>
  );
}
