import { join } from "node:path";
import { readEnvFile } from "../../core/environment/env-file.js";
import { type Environment, isSecret, missingSettings } from "../../core/environment/settings.js";
import type { Report } from "../../core/protocol/reports.js";
import type { Registration } from "../../core/protocol/wire.js";
import { shorten } from "../../core/util/text.js";
import type { Manifest } from "../../start/manifest/manifest.js";
import type { SupervisedProcess } from "../dev/supervised-process.js";
import type { Supervisor } from "../dev/supervisor.js";
import type { EmbeddedHost } from "../embedded-host/host.js";
import { ReportedSteps } from "./reported-steps.js";
import type { Timeline } from "./timeline.js";
import type { ExtensionView, SettingView } from "./wire.js";

const LINES_KEPT = 1000;
const LINE_LENGTH = 2000;

interface Run {
  steps: ReportedSteps;
  /** By tool. */
  warnings: Map<string, string[]>;
}

/** What the inspector knows of an extension that `golem dev` runs. */
export class WatchedExtension {
  readonly name: string;
  readonly folder: string;
  readonly output: string[] = [];
  readonly #supervisor: Supervisor;
  readonly #host: EmbeddedHost;
  readonly #timeline: Timeline;
  readonly #runs = new WeakMap<SupervisedProcess, Run>();
  #settings: SettingView[] = [];
  #printed = 0;

  constructor({ name, folder }: Manifest, supervisor: Supervisor, host: EmbeddedHost, timeline: Timeline) {
    this.name = name;
    this.folder = folder;
    this.#supervisor = supervisor;
    this.#host = host;
    this.#timeline = timeline;
  }

  starting(manifest: Manifest, env: Environment): void {
    this.#settings = settingsOf(manifest, env);
  }

  printed(line: string): void {
    this.#printed++;
    // A cut text would keep the whole of a long line alive, and a copy does not.
    const kept = structuredClone(shorten(this.#host.secrets.redact(line), LINE_LENGTH));
    if (this.output.push(kept) > LINES_KEPT) this.output.shift();
  }

  reported(report: Report, from: SupervisedProcess): void {
    const { steps, warnings } = this.#runOf(from);
    if ("call" in report) steps.add(report);
    else if (report.event === "tool-warning")
      warnings.set(report.tool, [...new Set(warnings.get(report.tool)).add(report.text)]);
  }

  warningsOf(tool: string): string[] {
    const { current } = this.#supervisor;
    return (current && this.#runs.get(current)?.warnings.get(tool)) ?? [];
  }

  view(registration: Registration | undefined): ExtensionView {
    const { starting, current, isBroken, problem } = this.#supervisor;
    const hide = (text: string | undefined): string | undefined => text && this.#host.secrets.redact(text);
    const isStarting = starting !== undefined || (!current && problem === undefined);
    return {
      ...viewOf(this.name, registration),
      state: isStarting ? "starting" : isBroken ? "broken" : current ? "running" : "crashed",
      problem: hide(problem),
      folder: this.folder,
      settings: this.#settings.map((setting) => ({ ...setting, value: hide(setting.value) })),
      printed: this.#printed,
    };
  }

  #runOf(running: SupervisedProcess): Run {
    const known = this.#runs.get(running);
    if (known) return known;
    const run = { steps: new ReportedSteps(this.#timeline, this.name), warnings: new Map() };
    this.#runs.set(running, run);
    void running.exited.then((ending) => run.steps.processEnded(ending));
    return run;
  }
}

/** As much as the host can see. */
export function viewOf(name: string, registration: Registration | undefined): ExtensionView {
  const { callback_url, tools = [], providers = [], channels = [] } = registration ?? {};
  return {
    ...{ name, state: "joined", isServing: registration !== undefined, address: callback_url },
    ...{ toolCount: tools.length, providers, channels: channels.map(({ id }) => id), settings: [], printed: 0 },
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
