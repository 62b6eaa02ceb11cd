import type { CallReport, Ending } from "../dev/reports.js";
import { addFile } from "./files.js";
import type { Entry, Timeline } from "./timeline.js";

const WAITS_KEPT = 100;
/** In a path, a call as its sender sees it: the host, or another extension. */
const SENDER = /^(host|sent)\./;

/** The step of a call's path. The sender's view of a call and the receiver's are one step. */
export function stepAt(path: string | undefined): string | undefined {
  const segments = path?.split("/") ?? [];
  return SENDER.test(segments.at(-2) ?? "") ? segments.at(-2) : segments.at(-1);
}

/** Puts on the timeline what one process reports of its calls and jobs. */
export class ReportedSteps {
  readonly #timeline: Timeline;
  readonly #extension: string;
  /** The steps that nobody but this process will end. */
  readonly #unended = new Set<string>();
  /** The steps whose code runs in this process. */
  readonly #running = new Set<string>();

  constructor(timeline: Timeline, extension: string) {
    this.#timeline = timeline;
    this.#extension = extension;
  }

  /** `ownerOf` names the extension that has a tool. */
  add(report: CallReport, ownerOf: (tool: string) => string | undefined): void {
    const timeline = this.#timeline;
    const id = stepAt(report.call) as string;
    const isReceiver = !report.call.endsWith(id);
    const runsHere = isReceiver || !SENDER.test(id);
    if (report.event === "began") {
      const { kind, name, at: startedAt, args, isCut, within } = report;
      const parent = stepAt(report.call.slice(0, Math.max(report.call.lastIndexOf(`/${id}`), 0)) || within);
      const source = runsHere ? this.#extension : ownerOf(name);
      // Two processes report a call between them, and either may be heard first.
      if (!timeline.entry(id) && !id.startsWith("host.")) {
        timeline.add(
          { id, parent, kind, name, source, startedAt, status: kind === "sign-in" ? "waiting" : "running" },
          args,
        );
        if (isCut) timeline.change(id, ({ details }) => Object.assign(details, { isCut }));
      }
      if (!isReceiver) this.#unended.add(id);
      if (runsHere) this.#running.add(id);
    }
    if (runsHere) timeline.change(id, (entry) => apply(report, entry, this.#extension));
    if (report.event === "stopped" || (report.event === "ended" && runsHere && !report.goesOn))
      this.#running.delete(id);
    if (report.event !== "ended" || isReceiver || !this.#unended.delete(id)) return;
    const { failure, result, at } = report;
    // A call that was refused on its way has only its sender's account.
    if (!runsHere && failure)
      timeline.change(id, ({ details }) => {
        details.cause ??= failure.kind;
        details.stack ??= failure.stack;
      });
    const status = !failure ? "done" : failure.kind === "cancelled" ? "cancelled" : "failed";
    timeline.end(id, status, failure ? failure.message : result, at);
  }

  /** `ending` is such as `status 1`. */
  processEnded(ending: string): void {
    const message = `${this.#extension} exited with ${ending}`;
    for (const id of this.#running)
      this.#timeline.change(id, ({ step, details }) => {
        if (details.run === "abandoned" || step.status === "cancelled")
          details.lateEnding = { failure: { kind: "unavailable", message }, at: Date.now() };
        else details.run = "cut off";
      });
    for (const id of this.#unended) this.#timeline.end(id, "failed", message);
    this.#running.clear();
    this.#unended.clear();
  }
}

function apply(report: CallReport, { step, details }: Entry, extension: string): void {
  switch (report.event) {
    case "began":
      details.run = "running";
      step.source = extension;
      if (report.name !== step.name && step.name.endsWith("_call")) {
        Object.assign(details, { via: step.name, ownInput: report.args });
        step.name = report.name;
      }
      break;
    case "repaired":
      details.repairs = report.repairs;
      details.repairCount = report.count;
      step.repairs = report.repairs.some(({ isDropped }) => isDropped) ? "dropped" : "repaired";
      break;
    case "permitted":
      details.permission = report.isApproved ? "approved" : "allowed";
      details.ranWith = report.args === (details.ownInput ?? details.input) ? undefined : report.args;
      break;
    case "waited":
      details.waits = [
        ...(details.waits ?? []),
        { waitedFor: report.waitedFor, milliseconds: report.milliseconds },
      ].slice(0, WAITS_KEPT);
      break;
    case "progress":
      step.progress = { done: report.done, total: report.total, message: report.message };
      break;
    case "log":
      details.logs = [...(details.logs ?? []), { at: report.at, level: report.level, text: report.text }];
      break;
    case "file":
      addFile(details, report);
      break;
    case "ended": {
      const { failure, goesOn } = report;
      Object.assign(details, { cause: failure?.kind, stack: failure?.stack });
      details.run = goesOn ? "abandoned" : failure ? "ended" : "returned";
      if (failure?.kind === "denied") details.permission ??= "denied";
      // Code that blocks its process does not hear of a cancellation, and ends as if there had been none.
      if (step.status === "cancelled" && !goesOn && failure?.kind !== "cancelled")
        details.lateEnding = late(report, report.at);
      break;
    }
    case "stopped":
      details.run = "ended";
      details.lateEnding = report.ending && late(report.ending, report.at);
  }
}

function late({ result, failure }: Ending, at: number): Entry["details"]["lateEnding"] {
  return { result, failure, at };
}
