import type { JSX } from "preact";
import type { Step } from "../../wire.js";
import { connection } from "../state/api.js";
import { stepOf } from "../state/feed.js";
import { Badge, type Tone } from "./notice.js";

const AFTERWARDS: Record<NonNullable<Step["afterwards"]>, string> = {
  running: "still running",
  returned: "returned later",
  failed: "failed later",
  unknown: "may have gone on",
};

export function isProblem({ status, repairs, afterwards }: Step): boolean {
  return ["failed", "crashed", "interrupted"].includes(status) || repairs !== undefined || afterwards !== undefined;
}

/** What is unusual about a step. */
export function Badges({ step }: { step: Step }): JSX.Element {
  const { kind, repairs, isTrimmed, wokenBy } = step;
  const [words, tone] = statusOf(step) ?? [];
  // The code of a task is that of the call above it.
  const { afterwards } = (kind === "task" && stepOf(step.parent)) || step;
  return (
    <>
      {repairs && <Badge tone="warning">{repairs === "dropped" ? "key dropped" : repairs}</Badge>}
      {isTrimmed && <Badge tone="warning">parts left out</Badge>}
      {wokenBy && <Badge>event</Badge>}
      {words && <Badge tone={tone}>{words}</Badge>}
      {afterwards && <Badge tone="warning">{AFTERWARDS[afterwards]}</Badge>}
    </>
  );
}

/** What to say of something whose server is lost. */
export function lostWords(): string {
  return connection.value === "silent" || connection.value === "open" ? "unknown" : "ended with golem dev";
}

function statusOf({ kind, status, progress }: Step): [words: string, tone: Tone] | undefined {
  switch (status) {
    case "running":
      return [progress ? `${progress.done}${progress.total ? `/${progress.total}` : ""}` : status, "plain"];
    case "waiting":
      return [kind === "event" ? "no turn yet" : status, "warning"];
    case "cancelled":
      return [kind === "question" ? "no answer" : kind === "turn" ? "stopped" : status, "plain"];
    case "unknown":
      return [lostWords(), "plain"];
    case "never began":
      return [status, "plain"];
    case "done":
      return undefined;
    default:
      return [status, "error"];
  }
}
