import { join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { readEnvFile } from "../../core/environment/env-file.js";
import { type Environment, isSecret, missingSettings } from "../../core/environment/settings.js";
import type { Registration } from "../../core/protocol/wire.js";
import { shorten } from "../../core/util/text.js";
import type { Manifest } from "../../start/manifest/manifest.js";
import type { Report, ScheduleReport, UnlistedTool } from "../dev/reports.js";
import type { SupervisedProcess } from "../dev/supervised-process.js";
import type { Supervisor } from "../dev/supervisor.js";
import type { EmbeddedHost } from "../embedded-host/host.js";
import type { EventSteps } from "./event-steps.js";
import { ReportedSteps } from "./reported-steps.js";
import { TaskSteps } from "./task-steps.js";
import type { Timeline } from "./timeline.js";
import { type ExtensionView, LINES_KEPT, type Output, type SettingView } from "./wire.js";

const LINE_LENGTH = 2000;

/** What one process of an extension was started with, and has reported. */
export interface Run {
  name: string;
  settings: SettingView[];
  steps: ReportedSteps;
  /** By tool. */
  warnings: Map<string, string[]>;
  unlisted: UnlistedTool[];
  /** By source of tools. */
  problems: Map<string, string>;
  schedules: ScheduleReport[];
}

interface Surroundings {
  host: EmbeddedHost;
  timeline: Timeline;
  events: EventSteps;
}

let lastCrash = 0;

/** What the inspector knows of an extension that `golem dev` runs. */
export class WatchedExtension {
  readonly folder: string;
  readonly supervisor: Supervisor;
  readonly #around: Surroundings;
  readonly #runs = new WeakMap<SupervisedProcess, Run>();
  readonly #output: string[] = [];
  #lastTried: Pick<Run, "name" | "settings">;
  #printed = 0;
  #lastCrash: { id: string; problem: string } | undefined;

  constructor({ name, folder }: Manifest, supervisor: Supervisor, around: Surroundings) {
    this.folder = folder;
    this.supervisor = supervisor;
    this.#around = around;
    this.#lastTried = { name, settings: [] };
  }

  /** That of the version that serves. */
  get run(): Run | undefined {
    const { current } = this.supervisor;
    return current && this.#runs.get(current);
  }

  get name(): string {
    return (this.run ?? this.#lastTried).name;
  }

  /** Gives what to call with each process that is started with these settings. */
  starting(manifest: Manifest, env: Environment): (running: SupervisedProcess) => void {
    const { timeline } = this.#around;
    const { name } = manifest;
    const settings = settingsOf(manifest, env);
    this.#lastTried = { name, settings };
    return (running) => {
      const [steps, tasks] = [new ReportedSteps(timeline, name), new TaskSteps(timeline, name)];
      this.#runs.set(running, {
        name,
        settings,
        steps,
        warnings: new Map(),
        unlisted: [],
        problems: new Map(),
        schedules: [],
      });
      running.events.on("task", (task, call) => tasks.note(task, call));
      void running.exited.then((ending) => {
        steps.processEnded(ending);
        tasks.processEnded(ending);
      });
    };
  }

  printed(line: string): void {
    this.#printed++;
    // A cut text would keep the whole of a long line alive, and a copy does not.
    const kept = structuredClone(
      shorten(this.#around.host.secrets.redact(stripVTControlCharacters(line)), LINE_LENGTH),
    );
    if (this.#output.push(kept) > LINES_KEPT) this.#output.shift();
  }

  /** The lines from the one with this number on, as far as they are kept. */
  outputFrom(start: number): Output {
    const lines = this.#output.slice(Math.max(this.#output.length - (this.#printed - start), 0));
    return { lines: lines.map((line) => this.#around.host.secrets.redact(line)), end: this.#printed };
  }

  /** The extension starts again within a second, so only a step keeps the crash in sight. */
  crashed(problem: string, lastOutput: string): void {
    const { timeline } = this.#around;
    const id = `crash.${++lastCrash}`;
    this.#lastCrash = { id, problem };
    timeline.add({ id, kind: "crash", name: this.name, source: this.name }, problem);
    timeline.end(id, "crashed", problem.includes(lastOutput) ? undefined : lastOutput);
  }

  reported(report: Report, from: SupervisedProcess): void {
    const { host, events } = this.#around;
    const run = this.#runs.get(from) as Run;
    if ("call" in report) run.steps.add(report, (tool) => host.registrations.withTool(tool)?.name);
    else if (report.event === "woke") events.stored(run.name, report);
    else if (report.event === "printed") this.printed(report.line);
    else if (report.event === "unlisted-tools") run.unlisted = report.tools;
    else if (report.event === "schedules") run.schedules = report.schedules;
    else if (report.event === "tool-warning")
      run.warnings.set(report.tool, [...new Set(run.warnings.get(report.tool)).add(report.text)]);
    else if (report.problem) run.problems.set(report.name, report.problem);
    else run.problems.delete(report.name);
  }

  view(registration: Registration | undefined): ExtensionView {
    const { starting, current, isBroken, problem } = this.supervisor;
    const hide = (text: string | undefined): string | undefined => text && this.#around.host.secrets.redact(text);
    const isStarting = starting !== undefined || (!current && problem === undefined);
    const { run } = this;
    return {
      ...viewOf(this.name, registration),
      state: isStarting ? "starting" : isBroken ? "broken" : current ? "running" : "crashed",
      problem: hide(problem),
      sourceProblems: [...(run?.problems.values() ?? [])],
      hasCrashed: problem !== undefined && problem === this.#lastCrash?.problem,
      lastCrash: this.#lastCrash?.id,
      folder: this.folder,
      schedules: run?.schedules ?? [],
      settings: (run ?? this.#lastTried).settings.map((setting) => ({ ...setting, value: hide(setting.value) })),
      printed: this.#printed,
    };
  }
}

/** As much as the host can see. */
export function viewOf(name: string, registration: Registration | undefined): ExtensionView {
  const { callback_url, tools = [], providers = [], channels = [] } = registration ?? {};
  return {
    ...{ name, state: "joined", isServing: registration !== undefined, address: callback_url, sourceProblems: [] },
    ...{
      toolCount: tools.length,
      providers,
      channels: channels.map(({ id }) => id),
      schedules: [],
      settings: [],
      printed: 0,
    },
  };
}

/** The declared settings, and whatever else `.env` holds. Nobody has said that those are no secrets. */
function settingsOf({ folder, env: declared = {} }: Manifest, env: Environment): SettingView[] {
  const missing = missingSettings(declared, env);
  return Object.keys({ ...declared, ...readEnvFile(join(folder, ".env")) }).map((name) => {
    const setting = Object.hasOwn(declared, name) ? declared[name] : undefined;
    const given = env[name]?.trim() ? env[name] : undefined;
    const value = given ?? setting?.default;
    const source = given ? (name in process.env ? "environment" : ".env") : value === undefined ? "unset" : "default";
    const isHidden = !setting || isSecret(name, declared);
    const { description } = setting ?? {};
    return { name, description, source, value: isHidden ? undefined : value, isMissing: missing.includes(name) };
  });
}
