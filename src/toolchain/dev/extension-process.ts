import type { Readable } from "node:stream";
import { execa } from "execa";
import { SDK_BIN } from "../../core/environment/own-package.js";
import type { Environment } from "../../core/environment/settings.js";
import type { Secrets } from "../../core/extension/secrets/secrets.js";
import { FORCED_STOP_MS } from "../../core/protocol/limits.js";
import type { Report } from "../../core/protocol/reports.js";
import type { UserAnswer, UserMessage } from "../../core/protocol/user.js";
import type { Registration } from "../../core/protocol/wire.js";
import { onEachLine } from "../../core/util/lines.js";
import { describeThrown } from "../../core/util/thrown.js";
import { type Deferred, deferred, settlesWithin } from "../../core/util/waiting.js";
import type { HostAddress } from "../../host/client/address.js";
import { INSPECT, type InspectMode, LAUNCH, REPORTS, SUPERVISED } from "../../start/child-variables.js";
import { sourcesOf } from "../../start/modules/prepare.js";
import type { Answer, Request, Snapshot, ToExtension, ToSupervisor } from "../../start/supervision.js";
import { QUIET_INSPECTOR } from "./debug-port.js";
import type { ExpectedChats } from "./expected-chats.js";

/** `undefined` when there is nobody to ask. */
export type Ask = (question: {
  tool: string;
  args: string;
  hints?: string;
  /** The path of the call. */
  call?: string;
  signal: AbortSignal;
}) => Promise<boolean | undefined>;

/** `call` is the path of the call that was running. A question ends with no answer if `signal` aborts. */
export type Deliver = (message: UserMessage, signal: AbortSignal, call?: string) => Promise<UserAnswer>;

/** It is told what the person answered to a message that a chat channel took. */
export type Witness = (call: string | undefined, message: UserMessage, answer: string | undefined) => void;

export interface Launch {
  folder: string;
  address: HostAddress;
  env: Environment;
  /** It is told of each secret that the extension comes to know. */
  secrets?: Secrets;
  /** The `golem` to run it with. Default: this one. */
  bin?: string;
  /** Gives it our standard input and output, for a channel that talks there. */
  sharesTerminal?: boolean;
  /** Lets it survive the closing of the terminal. It still ends with this process. */
  detached?: boolean;
  /** It is only being looked at, so it runs no hooks and its state is temporary. */
  isTrial?: boolean;
  /** Starts this version, and not what is on disk. */
  snapshot?: Snapshot;
  /** The supervisor compiles for it. A standby also waits for `begin`. */
  live?: "live" | "standby";
  /** Its start hooks wait for this. */
  beforeStartHooks?(): Promise<void>;
  /** Lets a debugger in. `onChange` is called when `debuggerUrl` has changed. */
  inspect?: { mode: InspectMode; onChange(): void };
  ask?: Ask;
  /** Takes the messages for the person, unless one of `chats` is expected to. */
  standIn?: { chats?: ExpectedChats; deliver: Deliver; witness?: Witness };
  onLine(line: string): void;
  onMessage?(message: ToSupervisor): void;
  /** Asks for a report of each event. */
  onReport?(report: Report, from: ExtensionProcess): void;
}

const LINES_KEPT = 30;

/** One run of an extension. Its message channel closes with this process, so it never outlives us. */
export class ExtensionProcess {
  registration: Registration | undefined;
  /** The author's files that it was made from, once it has compiled them. */
  sources: string[] | undefined;
  snapshot: Snapshot | undefined;
  /** The address of its inspector, until it is told to stop: a paused process would not hear of that. */
  debuggerUrl: string | undefined;
  startedAt = Date.now();
  /** Whether a call is running that may write a watched file. */
  isBusy = false;
  /** The stamps with which its calls have left the watched files that they changed. */
  readonly written = new Map<string, string | undefined>();
  /** True of a standby until it has heard `begin`. */
  isStandingBy: boolean;
  /** How it ended, such as `status 1`. */
  readonly exited: Promise<string>;
  #runsHooks = false;
  #hasChat = false;
  #fatal: string | undefined;
  readonly #lastLines: string[] = [];
  readonly #stages = new Map<ToSupervisor["type"], Deferred<void>>();
  readonly #questions = new Map<number, AbortController>();
  #launch: Launch;
  readonly #child: { kill(signal: NodeJS.Signals): unknown; sendMessage(message: ToExtension): Promise<void> };

  constructor(launch: Launch) {
    const { folder, address, env, bin = SDK_BIN, sharesTerminal, ask, snapshot, inspect } = launch;
    this.#launch = launch;
    this.isStandingBy = launch.live === "standby";
    const args = [...(inspect ? [QUIET_INSPECTOR] : []), bin, ...(launch.detached ? ["--detached"] : [])];
    const child = execa(process.execPath, args, {
      cwd: folder,
      env: {
        ...{ ...env, GOLEM_URL: address.url, GOLEM_TOKEN: address.token },
        [SUPERVISED]: ask ? "asking" : "silent",
        [REPORTS]: launch.onReport && "all",
        [LAUNCH]: launch.isTrial ? undefined : snapshot ? "snapshot" : (launch.live ?? "disk"),
        [INSPECT]: inspect?.mode,
      },
      extendEnv: false,
      stdio: sharesTerminal ? ["inherit", "inherit", "pipe"] : ["ignore", "pipe", "pipe"],
      ipc: true,
      buffer: false,
      reject: false,
      forceKillAfterDelay: FORCED_STOP_MS,
    });
    this.#child = child;
    for (const input of [child.stdout, child.stderr] as (Readable | null)[]) {
      if (input) onEachLine(input, (line) => this.#printed(line));
    }
    child.on("message", (message) => this.#received(message as ToSupervisor));
    if (snapshot) this.tell({ type: "restore", snapshot });
    // A process that it started may hold its outputs open, so they get only a moment to end.
    const ended = new Promise((resolve) => child.on("exit", resolve)).then(() => settlesWithin(child, 200));
    this.exited = Promise.race([ended, child]).then(() => {
      for (const question of this.#questions.values()) question.abort();
      this.#setDebuggerUrl(undefined);
      return child.signalCode ?? `status ${child.exitCode}`;
    });
    if (!this.isStandingBy) this.#expectChat();
  }

  /** Makes a standby start. Of `launch`, only what is called back can differ from that which it was spawned with. */
  begin(launch: Launch): void {
    this.#launch = launch;
    this.startedAt = Date.now();
    this.#expectChat();
    this.tell({ type: "begin" });
  }

  get lastOutput(): string {
    return this.#lastLines.join("\n");
  }

  /** Once it has exited, the best account of why. */
  failure(ending: string): string {
    return this.#fatal ?? `${this.lastOutput}\nIt exited with ${ending}.`.trimStart();
  }

  /** False when it exits first. */
  reaches(stage: ToSupervisor["type"]): Promise<boolean> {
    return Promise.race([this.#stage(stage).promise.then(() => true), this.exited.then(() => false)]);
  }

  tell(message: ToExtension): void {
    // It may have exited, which `exited` reports.
    Promise.resolve()
      .then(() => this.#child.sendMessage(message))
      .catch(() => {});
  }

  async stop(): Promise<void> {
    this.#child.kill("SIGTERM");
    this.#setDebuggerUrl(undefined);
    await this.exited;
  }

  /** Ends it as the real host would. */
  async kill(): Promise<void> {
    this.#child.kill("SIGKILL");
    await this.exited;
  }

  /** Ends a start that is no longer wanted. Until its hooks have begun, it has nothing to finish. */
  abandon(): Promise<void> {
    return this.#runsHooks ? this.stop() : this.kill();
  }

  #expectChat(): void {
    const { folder, standIn } = this.#launch;
    // The first release sends no `loaded`.
    const loaded = Promise.race([this.reaches("loaded"), this.reaches("registered")]);
    standIn?.chats?.note(
      folder,
      loaded.then((hasLoaded) => (hasLoaded ? this.#hasChat : undefined)),
    );
  }

  #stage(stage: ToSupervisor["type"]): Deferred<void> {
    const reached = this.#stages.get(stage) ?? deferred();
    this.#stages.set(stage, reached);
    return reached;
  }

  #setDebuggerUrl(url: string | undefined): void {
    this.debuggerUrl = url;
    this.#launch.inspect?.onChange();
  }

  /** A program that the extension starts may print past its `process.stderr`. */
  #printed(given: string): void {
    const line = this.#launch.secrets?.redact(given) ?? given;
    if (this.#lastLines.push(line) > LINES_KEPT) this.#lastLines.shift();
    this.#launch.onLine(line);
  }

  #received(message: ToSupervisor): void {
    if (message.type === "compiled") {
      this.snapshot = message.snapshot;
      this.sources = sourcesOf(message.snapshot.modules);
    } else if (message.type === "files-read") {
      this.sources = [...(this.sources ?? []), ...message.paths];
    } else if (message.type === "registered") {
      this.registration = message.registration;
      this.sources ??= message.sources;
    } else if (message.type === "loaded") {
      this.#hasChat = message.hasChat;
      void this.#allowHooks(message.hasStartHooks);
    } else if (message.type === "withdraw") this.#questions.get(message.id)?.abort();
    else if (message.type === "busy") this.isBusy = true;
    else if (message.type === "idle") {
      this.isBusy = false;
      for (const [path, stamp] of message.written) this.written.set(path, stamp);
    } else if (message.type === "begun") this.isStandingBy = false;
    else if (message.type === "report") this.#reported(message.report);
    else if (message.type === "debuggable") this.#setDebuggerUrl(message.url);
    else if (message.type === "secret") this.#launch.secrets?.add(message.value);
    else if (
      message.type === "ask" ||
      message.type === "stands-in" ||
      message.type === "user-message" ||
      message.type === "chat-answered"
    )
      void this.#answer(message);
    this.#launch.onMessage?.(message);
    this.#stage(message.type).resolve();
  }

  #reported(report: Report): void {
    if (report.event === "fatal") this.#fatal ??= report.reason;
    this.#launch.onReport?.(report, this);
  }

  async #allowHooks(hasStartHooks: boolean): Promise<void> {
    if (hasStartHooks) await this.#launch.beforeStartHooks?.();
    this.#runsHooks = true;
    this.tell({ type: "start", standsIn: this.#launch.standIn !== undefined });
  }

  async #answer(request: Request & { id: number }): Promise<void> {
    const { id } = request;
    const question = new AbortController();
    this.#questions.set(id, question);
    const answer = await answerRequest(this.#launch, request, question.signal).catch((error) => ({
      approved: false,
      error: describeThrown(error),
    }));
    this.#questions.delete(id);
    this.tell({ type: "answer", id, ...answer });
  }
}

async function answerRequest({ ask, standIn }: Launch, request: Request, signal: AbortSignal): Promise<Answer> {
  if (request.type === "ask") return { approved: await ask?.({ ...request, signal }) };
  if (request.type === "stands-in") return { standsIn: (await standIn?.chats?.areNone()) ?? true };
  if (request.type === "chat-answered") {
    standIn?.witness?.(request.call, request.message, request.answer);
    return {};
  }
  return { answer: (await standIn?.deliver(request.message, signal, request.call))?.answer };
}
