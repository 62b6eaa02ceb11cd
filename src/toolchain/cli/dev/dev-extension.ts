import { environmentOf } from "../../../core/environment/env-file.js";
import type { Environment } from "../../../core/environment/settings.js";
import { givenStateRoot, projectStateRoot } from "../../../core/environment/state-root.js";
import { LONGEST_TIMER_MS } from "../../../core/protocol/limits.js";
import type { Registration } from "../../../core/protocol/wire.js";
import { printable } from "../../../core/util/text.js";
import { deferred } from "../../../core/util/waiting.js";
import { type Manifest, readManifest } from "../../../start/manifest/manifest.js";
import { describeToolChanges } from "../../dev/changes.js";
import type { DebugPort } from "../../dev/debugging/debug-port.js";
import type { ExpectedChats } from "../../dev/expected-chats.js";
import type { SupervisedProcess } from "../../dev/supervised-process.js";
import { Supervisor } from "../../dev/supervisor.js";
import { Watcher } from "../../dev/watch.js";
import type { EmbeddedHost } from "../../embedded-host/host.js";
import type { Inspection } from "../../inspector/inspection.js";
import type { Chat } from "../terminal/chat.js";
import type { Question } from "../terminal/person.js";
import { terminalUser } from "../terminal/person.js";
import { paint } from "../terminal/style.js";
import type { DevPerson } from "./person.js";
import { withInspector, witnessed } from "./person.js";

const AFTER_FAILED_START = {
  serving: "The last good version keeps serving.",
  restoring: "Starting the last good version again.",
  nothing: "Save a fix to try again.",
};

const PORT_IN_USE =
  "the old version may still hold that port. Listen in onStart(), which waits for the old version to stop, and not " +
  "at the top of a module.";

/** The host then ends no call, so none has to become a task for being paused. */
const UNDER_DEBUGGER = { hostCall: LONGEST_TIMER_MS, taskAfter: LONGEST_TIMER_MS };

/** What the extensions of one `golem dev` share. */
interface DevTerminal {
  chat: Chat;
  question: Question;
  approve: DevPerson["approve"];
  chats: ExpectedChats;
  inspection: Inspection | undefined;
}

/** One extension under `golem dev`: supervised, reloaded on save, and reported on in the chat. */
export class DevExtension {
  readonly supervisor: Supervisor;
  /** Resolves when its channel has read the terminal to the end. */
  readonly terminalEnded = deferred();
  readonly #folder: string;
  /** That of the version that last registered. */
  #name: string;
  readonly #chat: Chat;
  readonly #report: (message: string) => void;
  #watcher: Watcher | undefined;
  #registration: Registration | undefined;
  #readsTerminal = false;
  #wasSaved = false;

  constructor(
    manifest: Manifest,
    host: EmbeddedHost,
    { chat, question, approve, chats, inspection }: DevTerminal,
    debugPort?: DebugPort,
  ) {
    const { folder } = manifest;
    this.#folder = folder;
    this.#name = manifest.name;
    this.#chat = chat;
    this.#report = (message) => {
      watched?.printed(message);
      this.#print(paint("yellow", message));
    };
    const terminal = {
      approve,
      deliver: terminalUser(question, (line) => this.#print(line)),
      canAsk: () => chat.canAsk,
    };
    const personOf = (name: string): DevPerson =>
      host.chat.around(
        witnessed(host, name, inspection ? withInspector(inspection.questions, name, terminal) : terminal),
      );
    // "Always" lasts for the run, and so outlives a reload.
    const people = new Map<string, DevPerson>();
    this.supervisor = new Supervisor({
      restarts: "crashes",
      defersChannel: true,
      keepsWarm: true,
      debugPort,
      report: this.#report,
      onFailedStart: (meanwhile) => {
        if (meanwhile !== "nothing" && this.supervisor.problem?.includes("EADDRINUSE")) this.#report(PORT_IN_USE);
        this.#print(paint("red", `failed to start. ${AFTER_FAILED_START[meanwhile]}`));
      },
      onCrash: (problem, lastOutput) => watched?.crashed(problem, lastOutput),
      onGap: (registration, ended) => host.registrations.hold(registration, ended),
      onRegistered: (registration, exited) => {
        host.registrations.dropOnExit(registration, exited);
        if (this.#wasSaved) host.events.emit("reloaded", registration.name);
        this.#wasSaved = false;
      },
      setup: () => {
        const env = withProjectState(folder);
        const current = readManifest(folder);
        host.secrets.addEnvironment(env, current.env);
        const { name } = current;
        const onStart = watched?.starting(current, env);
        const person = people.get(name) ?? personOf(name);
        people.set(name, person);
        host.noteFolders(current, env);
        return {
          ...{ folder, address: host, secrets: host.secrets, env, person, chats, model: host.asks.answer },
          limits: debugPort && UNDER_DEBUGGER,
          sharesTerminal: current.channel !== undefined,
          onLine: (line) => {
            watched?.printed(line);
            this.#print(printable(line));
          },
          onReport: watched && ((report, from) => watched.reported(report, from)),
          onStart: (running) => {
            onStart?.(running);
            host.follow(name, running.events);
            this.#follow(running);
          },
        };
      },
    });
    const watched = inspection?.watch(manifest, this.supervisor);
  }

  /** False when it is broken, and waits for a save. */
  async start(): Promise<boolean> {
    const onSave = (): void => {
      this.#wasSaved = true;
      void this.#reload();
    };
    this.#watcher = new Watcher(this.#folder, this.supervisor, { onSave, report: this.#report });
    const started = await this.#reload();
    return started && Boolean(await this.supervisor.current?.reaches("settled"));
  }

  async stop(): Promise<void> {
    this.#watcher?.close();
    await this.supervisor.stop();
  }

  async #reload(): Promise<boolean> {
    const started = await this.supervisor.reload();
    this.#watcher?.follow();
    return started;
  }

  #follow({ events }: SupervisedProcess): void {
    events
      .on("registered", (registration) => this.#reportRegistration(registration))
      .on("files-read", () => this.#watcher?.follow())
      .on("channel", (state) => state === "returned" && this.#readsTerminal && this.terminalEnded.resolve())
      .on("reads-terminal", () => {
        this.#readsTerminal = true;
        this.#chat.yield();
      });
  }

  #reportRegistration(registration: Registration): void {
    const before = this.#registration;
    this.#registration = registration;
    this.#name = registration.name;
    const { tools = [], providers = [], channels = [] } = registration;
    const offers = [
      ...tools.map(({ name }) => name),
      ...providers.map(({ id }) => `provider ${id}`),
      ...channels.map(({ id }) => `channel ${id}`),
    ];
    const event = before?.callback_url === registration.callback_url ? "tools" : "reloaded";
    const news = before
      ? `${event}: ${describeToolChanges(before, registration) || "the same tools"}`
      : `ready: ${offers.join(", ") || "no tools yet"}`;
    this.#print(paint("green", news));
  }

  #print(line: string): void {
    this.#chat.print(`${paint("cyan", `[${this.#name}]`)} ${line}`);
  }
}

/** Trying an extension out must not touch the data of its installed copy. */
function withProjectState(folder: string): Environment {
  const env = environmentOf(folder);
  return givenStateRoot(env) ? env : { ...env, GOLEM_STATE_DIR: projectStateRoot(folder) };
}
