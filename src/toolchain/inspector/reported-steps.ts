import { readSavedPath, typeOfFile } from "../../core/call/results/files.js";
import { UNKNOWN_TYPE } from "../../core/call/results/parts.js";
import type { CallReport } from "../../core/protocol/reports.js";
import type { SentFile } from "../../core/protocol/user.js";
import type { Entry, Timeline } from "./timeline.js";

const LIST_LENGTH = 100;
const IMAGE_TYPE = /^image\/[\w.+-]+/;

/** The step of a call's path. The host's call and the extension's own view of it are one step. */
export function stepAt(path: string[]): string | undefined {
  return path.length === 2 && path[0]?.startsWith("host.") ? path[0] : path.at(-1);
}

/** Puts on the timeline what one process reports of its calls. */
export class ReportedSteps {
  readonly #timeline: Timeline;
  readonly #extension: string;
  /** The steps that nobody but this process will end. */
  readonly #running = new Set<string>();

  constructor(timeline: Timeline, extension: string) {
    this.#timeline = timeline;
    this.#extension = extension;
  }

  add(report: CallReport): void {
    const path = report.call.split("/");
    const id = stepAt(path) as string;
    const isHosts = id !== path.at(-1);
    if (report.event === "began" && !isHosts) {
      const { name, at: startedAt, args } = report;
      const parent = stepAt(path.slice(0, -1));
      this.#running.add(id);
      this.#timeline.add({ id, parent, kind: "call", name, source: this.#extension, startedAt }, args);
    }
    this.#timeline.change(id, (entry) => apply(report, entry));
    if (report.event === "ended" && this.#running.delete(id)) {
      const { failure, result, at } = report;
      const status = !failure ? "done" : failure.kind === "cancelled" ? "cancelled" : "failed";
      this.#timeline.end(id, status, failure ? failure.message : result, at);
    }
  }

  /** `ending` is such as `status 1`. */
  processEnded(ending: string): void {
    for (const id of this.#running) this.#timeline.end(id, "failed", `${this.#extension} exited with ${ending}`);
    this.#running.clear();
  }
}

export function addFile({ step, details }: Entry, file: SentFile, given = typeOfFile(file.name)): void {
  if (details.files?.some(({ name, path }) => path === file.path && name === file.name)) return;
  details.files = withItem(details.files, { ...file, type: IMAGE_TYPE.exec(given)?.[0] ?? UNKNOWN_TYPE });
  step.files = details.files.map(({ name, type }) => ({ name, isImage: type !== UNKNOWN_TYPE }));
}

function apply(report: CallReport, entry: Entry): void {
  const { step, details } = entry;
  switch (report.event) {
    case "began":
      details.isReported = true;
      if (step.source && report.name !== step.name) [details.via, step.name] = [step.name, report.name];
      break;
    case "repaired":
      details.repairs = report.repairs;
      details.repairCount = report.count;
      step.repairs = report.repairs.some(({ isDropped }) => isDropped) ? "dropped" : "repaired";
      break;
    case "permitted":
      details.permission = report.isApproved ? "approved" : "allowed";
      details.ranWith = report.args;
      break;
    case "waited":
      details.waits = withItem(details.waits, { waitedFor: report.waitedFor, milliseconds: report.milliseconds });
      break;
    case "progress":
      step.progress = { done: report.done, total: report.total, message: report.message };
      break;
    case "log":
      details.logs = [...(details.logs ?? []), { at: report.at, level: report.level, text: report.text }];
      break;
    case "file":
      addFile(entry, { name: readSavedPath(report.path)?.name ?? "file", path: report.path }, report.type);
      break;
    case "ended":
      details.failure = report.failure;
      if (report.failure?.kind === "denied") details.permission ??= "denied";
  }
}

function withItem<Item>(list: Item[] | undefined = [], item: Item): Item[] {
  return list.length < LIST_LENGTH ? [...list, item] : list;
}
