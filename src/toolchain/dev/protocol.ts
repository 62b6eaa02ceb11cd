import { type BirpcReturn, createBirpc } from "birpc";
import type { Events } from "../../core/extension/events.js";
import type { ApprovalPrompt, LocalPerson } from "../../core/person/person.js";
import type { ToolError } from "../../core/protocol/errors.js";
import type { TimeLimits } from "../../core/protocol/limits.js";
import type { ModelAnswer, ModelQuestion } from "../../core/protocol/model.js";
import type { UserMessage } from "../../core/protocol/user.js";
import type { Manifest } from "../../start/manifest/manifest.js";
import type { PreparedModules } from "../../start/modules/prepare.js";
import type { InspectMode } from "./debugging/debugging.js";
import type { Report } from "./reports.js";
// What a supervisor and the process of an extension say to each other. Both are of one copy of this package.

/** One version of an extension, which can be started again whatever has been saved since. */
export interface Version {
  manifest: Manifest;
  modules: PreparedModules;
}

/** How to run a version. */
export interface Plan {
  /** A `problem` says why there is no version, which the process prints as it would any failed start. */
  version: Version | { problem: string };
  /** Whether messages for the person go to the supervisor. */
  hasPerson: boolean;
  /** Whether `model.ask` does. */
  hasModel: boolean;
  wantsReports: boolean;
  inspect?: InspectMode;
  limits?: Partial<TimeLimits>;
}

/** What the process of an extension does for its supervisor. */
export interface ChildApi {
  /** Loads modules without running them. Gives the files that the process has read, or nothing if that failed. */
  preload(modules: PreparedModules | undefined): Promise<string[] | undefined>;
  /** Resolves as soon as the process has the plan. */
  start(plan: Plan): void;
  startChannel(): void;
  /** False when the extension has no schedule of that name. */
  runSchedule(name: string): Promise<boolean>;
  cancelTask(id: string): void;
  /** As JSON text. */
  parametersOf(tool: string): string | undefined;
  /** A newer version takes the name: stop the channel, finish the running calls, and exit. Tasks may be interrupted. */
  retire(options: { finishesTasks: boolean }): void;
  /** Names the files, other than code, whose change causes a reload. */
  watchWrites(paths: string[]): void;
}

/** The events of an extension that its supervisor hears as they are. */
export const FORWARDED = ["registered", "settled", "files-read", "channel", "fatal", "task", "event-stored"] as const;

/** What a supervisor hears, with no answer. */
export interface News extends Pick<Events, (typeof FORWARDED)[number]> {
  /** The supervisor must not show or record this value either. */
  secret: [value: string];
  report: [report: Report];
  /** The address of the process's inspector. */
  debuggable: [url: string];
  /** The extension has begun to read the standard input that it shares with the supervisor. */
  "reads-terminal": [];
  /** A call is running, which may write a watched file. */
  busy: [];
  /** No call is running any more. It gives the stamps of the watched files that have changed since `busy`. */
  idle: [written: [path: string, stamp: string | undefined][]];
}

/** What a supervisor does for the process of an extension. A question has an `id`, by which it can be withdrawn. */
export interface SupervisorApi extends Required<Pick<LocalPerson, "witness" | "takeEvents">> {
  expectsChat(): Promise<boolean>;
  tell(name: keyof News, ...details: unknown[]): void;
  /** Resolves when the hooks may run. An older version may still hold what they open. */
  loaded(has: { startHooks: boolean; chat: boolean }): Promise<void>;
  approve(id: number, prompt: ApprovalPrompt, call?: string): Promise<boolean | undefined>;
  deliver(id: number, message: UserMessage, call?: string): Promise<string | undefined>;
  /** The message channel would keep only the message of an error that is thrown. */
  askModel(
    id: number,
    question: ModelQuestion,
    call?: string,
  ): Promise<ModelAnswer | Pick<ToolError, "message" | "kind">>;
  withdraw(id: number): void;
}

/** Connects to the other side over Node's message channel. What cannot be sent is dropped, since that side has ended. */
export function connect<Remote extends object, Local extends object>(
  channel: Pick<NodeJS.Process, "send"> & NodeJS.EventEmitter,
  local: Local,
): BirpcReturn<Remote, Local> {
  return createBirpc<Remote, Local>(local, {
    post: (message) => void channel.send?.(message, undefined, undefined, () => {}),
    on: (listener) => void channel.on("message", listener),
    timeout: -1,
  });
}
