import type { JSX } from "preact";
import type { ScheduleReport } from "../../../dev/reports.js";
import { Notice } from "../parts/notice.js";
import { StepLink } from "../parts/step.js";
import { post, useAction } from "../state/api.js";
import { childrenOf } from "../state/feed.js";

export function Schedule({ extension, schedule }: { extension: string; schedule: ScheduleReport }): JSX.Element {
  const { name, cron, timeZone, nextAt } = schedule;
  const [error, act] = useAction();
  const lastRun = childrenOf.value
    .get(undefined)
    ?.findLast((step) => step.kind === "schedule" && step.source === extension && step.name === name);
  const next =
    nextAt && new Date(nextAt).toLocaleString([], { dateStyle: "medium", timeStyle: "long", hourCycle: "h23" });
  return (
    <>
      <div class="actions">
        <strong>{name}</strong>
        <code>{cron}</code>
        <span class="muted small">
          {[timeZone, next ? `next on ${next}` : "never due again"].filter(Boolean).join(", ")}
        </span>
        <span class="actions end">
          <button
            type="button"
            aria-label={`Run now: ${name}`}
            onClick={() => act(() => post(["schedules", extension], { name }))}
          >
            Run now
          </button>
        </span>
      </div>
      {lastRun && <StepLink step={lastRun} />}
      <Notice tone="error">{error}</Notice>
    </>
  );
}
