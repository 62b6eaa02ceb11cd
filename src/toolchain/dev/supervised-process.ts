import { EventEmitter } from "node:events";
import { join } from "node:path";
import type { BirpcReturn } from "birpc";
import { SDK_ROOT } from "../../core/environment/own-package.js";
import type { LocalPerson } from "../../core/person/person.js";
import { SetupError } from "../../core/protocol/errors.js";
import type { LocalModel } from "../../core/protocol/model.js";
import type { Registration } from "../../core/protocol/wire.js";
import { describeThrown } from "../../core/util/thrown.js";
import type { Awaitable, Deferred } from "../../core/util/waiting.js";
import { deferred } from "../../core/util/waiting.js";
import { readManifest } from "../../start/manifest/manifest.js";
import type { Compile } from "../../start/modules/prepare.js";
import { prepareModules, sourcesOf, throughCache } from "../../start/modules/prepare.js";
import { QUIET_INSPECTOR } from "./debugging/debug-port.js";
import type { InspectMode } from "./debugging/debugging.js";
import type { ExpectedChats } from "./expected-chats.js";
import type { ProcessSetup } from "./extension-process.js";
import { ExtensionProcess } from "./extension-process.js";
import type { ChildApi, News, Plan, SupervisorApi, Version } from "./protocol.js";
import { connect } from "./protocol.js";
import type { Report } from "./reports.js";

export interface SupervisedSetup extends ProcessSetup {
  /** Lets the process survive the closing of the terminal. It still ends with this one. */
  detached?: boolean;
  /** Called when the code has loaded. The start hooks and the registration wait for it. */
  onLoaded?(hasStartHooks: boolean): Promise<void>;
  /** Lets a debugger in. `onChange` is called when `debuggerUrl` has changed. */
  inspect?: { mode: InspectMode; onChange(): void };
  /** Takes the messages for the person, unless one of `chats` is expected to. */
  person?: LocalPerson;
  chats?: ExpectedChats;
  /** Answers `model.ask`, and rejects only with a `ToolError`. */
  model?: LocalModel;
  /** Called as the process is given its version, to subscribe to its events. */
  onStart?(running: SupervisedProcess): void;
  /** Asks for a report of each event. */
  onReport?(report: Report, from: SupervisedProcess): void;
}

type Stage = "loaded" | "registered" | "settled" | "channel-started" | "channel-stopped";

const CHILD_FILE = join(SDK_ROOT, "dist", "supervised.js");

/** A project as it is on disk now. */
export async function readVersion(
  { folder, env }: Pick<ProcessSetup, "folder" | "env">,
  compile: Compile = (request) => throughCache(request, env),
): Promise<Version> {
  const manifest = readManifest(folder);
  return { manifest, modules: await prepareModules(manifest, compile) };
}

/** One run of an extension under our own supervision. Its message channel closes with this process, and so does it. */
export class SupervisedProcess extends ExtensionProcess<SupervisedSetup> {
  /** `files-read` also gives the sources of the version. */
  readonly events = new EventEmitter<News>();
  readonly remote: BirpcReturn<ChildApi, SupervisorApi>;
  registration: Registration | undefined;
  /** The author's files that the extension was made from. */
  sources: string[] = [];
  version: Version | undefined;
  /** The address of its inspector, until it is told to stop: a paused process would not hear of that. */
  debuggerUrl: string | undefined;
  startedAt = Date.now();
  /** Whether the process has heard `start`. */
  hasBegun = false;
  /** Whether a call is running that may write a watched file. */
  isBusy = false;
  /** The stamps with which its calls have left the watched files that they changed. */
  readonly written = new Map<string, string | undefined>();
  #runsHooks = false;
  #hasChat = false;
  #fatal: string | undefined;
  readonly #stages = new Map<Stage, Deferred<void>>();
  readonly #questions = new Map<number, AbortController>();

  /** The process waits for `start`. */
  constructor(setup: SupervisedSetup) {
    super([...(setup.inspect ? [QUIET_INSPECTOR] : []), CHILD_FILE, ...(setup.detached ? ["--detached"] : [])], setup);
    this.remote = connect<ChildApi, SupervisorApi>(this.child as never, {
      tell: (name, ...details) => void this.events.emit(name, ...(details as never)),
      loaded: (has) => this.#loaded(has),
      approve: (id, prompt, call) => this.#ask(id, (signal) => this.setup.person?.approve?.(prompt, signal, call)),
      deliver: (id, message, call) => this.#ask(id, (signal) => this.setup.person?.deliver(message, signal, call)),
      askModel: (id, question, call) =>
        this.#ask(id, (signal) => (this.setup.model as LocalModel)(question, signal, call)).catch(
          ({ message, kind }) => ({ message, kind }),
        ),
      withdraw: (id) => this.#questions.get(id)?.abort(),
      expectsChat: async () => (await this.setup.chats?.areAny()) ?? false,
      takeEvents: (batch) => this.setup.person?.takeEvents?.(batch),
      witness: (message, answer, call) => void this.setup.person?.witness?.(message, answer, call),
    });
    this.events
      .on("registered", (registration) => {
        this.registration = registration;
        this.#stage("registered").resolve();
      })
      .on("settled", () => this.#stage("settled").resolve())
      .on("channel", (state) => state === "returned" || this.#stage(`channel-${state}`).resolve())
      .on("files-read", (paths) => (this.sources = [...this.sources, ...paths]))
      .on("fatal", (reason) => (this.#fatal ??= reason))
      .on("secret", (value) => this.setup.secrets?.add(value))
      .on("report", (report) => this.setup.onReport?.(report, this))
      .on("debuggable", (url) => this.#setDebuggerUrl(url))
      .on("busy", () => (this.isBusy = true))
      .on("idle", (written) => {
        this.isBusy = false;
        for (const [path, stamp] of written) this.written.set(path, stamp);
      });
    void this.exited.then(() => {
      for (const question of this.#questions.values()) question.abort();
      this.#setDebuggerUrl(undefined);
    });
  }

  /** Runs a version once it is ready. Of `setup`, only what is called back can differ from that of the constructor. */
  start(version: Awaitable<Version>, setup = this.setup): this {
    this.setup = setup;
    this.startedAt = Date.now();
    setup.onStart?.(this);
    const hasChat = this.reaches("loaded").then((hasLoaded) => (hasLoaded ? this.#hasChat : undefined));
    const namesChannel = Promise.resolve(version).then(
      ({ manifest }) => Boolean(manifest.channel),
      () => false,
    );
    setup.chats?.note(setup.folder, namesChannel, hasChat);
    void this.#sendPlan(version);
    return this;
  }

  /** Once the process has exited, the best account of why. */
  failure(ending: string): string {
    return this.#fatal ?? `${this.lastOutput}\nIt exited with ${ending}.`.trimStart();
  }

  /** False when the process exits first. */
  reaches(stage: Stage): Promise<boolean> {
    return Promise.race([this.#stage(stage).promise.then(() => true), this.exited.then(() => false)]);
  }

  override stop(): Promise<void> {
    const stopped = super.stop();
    this.#setDebuggerUrl(undefined);
    return stopped;
  }

  /** Ends a start that is no longer wanted. Until its hooks have begun, it has nothing to finish. */
  abandon(): Promise<void> {
    return this.#runsHooks ? this.stop() : this.kill();
  }

  async #sendPlan(ready: Awaitable<Version>): Promise<void> {
    const { person, model, onReport, inspect, limits } = this.setup;
    let version: Plan["version"];
    try {
      version = this.version = await ready;
      this.events.emit("files-read", sourcesOf(version.modules));
    } catch (error) {
      version = { problem: error instanceof SetupError ? error.message : describeThrown(error) };
      this.#fatal = this.setup.secrets?.redact(version.problem) ?? version.problem;
      if (error instanceof SetupError && error.files) this.events.emit("files-read", error.files);
    }
    const wants = {
      hasPerson: person !== undefined,
      hasModel: model !== undefined,
      wantsReports: onReport !== undefined,
    };
    await this.remote.start({ version, ...wants, inspect: inspect?.mode, limits });
    this.hasBegun = true;
  }

  async #loaded({ startHooks, chat }: { startHooks: boolean; chat: boolean }): Promise<void> {
    this.#hasChat = chat;
    this.#stage("loaded").resolve();
    await this.setup.onLoaded?.(startHooks);
    this.#runsHooks = true;
  }

  async #ask<Answer>(id: number, ask: (signal: AbortSignal) => Awaitable<Answer>): Promise<Answer> {
    const question = new AbortController();
    this.#questions.set(id, question);
    try {
      return await ask(question.signal);
    } finally {
      this.#questions.delete(id);
    }
  }

  #stage(stage: Stage): Deferred<void> {
    const reached = this.#stages.get(stage) ?? deferred();
    this.#stages.set(stage, reached);
    return reached;
  }

  #setDebuggerUrl(url: string | undefined): void {
    this.debuggerUrl = url;
    this.setup.inspect?.onChange();
  }
}
