import { parseJson } from "../../core/protocol/json.js";
import type { Manifest } from "../../start/manifest/manifest.js";
import type { Supervisor } from "../dev/supervisor.js";
import { runTool } from "../embedded-host/agent.js";
import type { EmbeddedHost } from "../embedded-host/host.js";
import { Refusal } from "../embedded-host/refusal.js";
import { Recorder } from "../recording/recorder.js";
import { Display } from "./display.js";
import { EventSteps } from "./event-steps.js";
import { viewOf, WatchedExtension } from "./extensions.js";
import { followHost } from "./host-steps.js";
import { Questions } from "./questions.js";
import { Timeline } from "./timeline.js";
import { Tools } from "./tools.js";
import type { Session } from "./wire.js";

/** All that the inspector knows of one `golem dev`, and what its page can do there. */
export class Inspection {
  readonly host: EmbeddedHost;
  readonly recorder: Recorder;
  readonly timeline = new Timeline();
  readonly display: Display;
  readonly questions = new Questions(this.timeline);
  readonly watched: WatchedExtension[] = [];
  readonly tools: Tools;
  readonly #events = new EventSteps(this.timeline);
  readonly #model: string | undefined;
  /** The turns and calls that the page has started, while they run. */
  readonly #running = new Map<string, AbortController>();

  constructor(host: EmbeddedHost, model: string | undefined) {
    this.host = host;
    this.recorder = new Recorder(host);
    this.#model = model;
    this.display = new Display(host.secrets);
    this.tools = new Tools(host, this.watched);
    followHost(host, this.timeline, model);
    host.events.on("turn-posted", ({ id, record }) => this.#events.began(id, record.text));
  }

  watch(manifest: Manifest, supervisor: Supervisor): WatchedExtension {
    const extension = new WatchedExtension(manifest, supervisor, {
      host: this.host,
      timeline: this.timeline,
      events: this.#events,
    });
    this.watched.push(extension);
    return extension;
  }

  extension(name: string): WatchedExtension {
    const extension = this.watched.find((one) => one.name === name);
    if (!extension) throw new Refusal(404, `golem dev runs no extension named ${name}.`);
    return extension;
  }

  session(): Session {
    const live = this.host.registrations.list();
    const joined = live.filter(({ name }) => !this.watched.some((one) => one.name === name));
    const extensions = [
      ...this.watched.map((extension) => extension.view(live.find(({ name }) => name === extension.name))),
      ...joined.map((one) => viewOf(one.name, one)),
    ];
    return { model: this.#model, extensions, toolsRevision: this.tools.revision() };
  }

  /** Posts a turn, and gives its step. A `model` of `null` is the built-in one. */
  say(conversation: string, text: string, model: string | null): string {
    // Throws for a name that is not `provider:model`. Thrown within the turn, that would be saved as the turn's reply.
    if (model) this.host.providerModel(model);
    const channel = this.host.conversations.channelOf(conversation) ?? "dev";
    const stop = new AbortController();
    const { id, ended } = this.host.chat.say({ conversation, channel, text }, { model, signal: stop.signal });
    return this.#track(id, stop, ended);
  }

  /** Calls a tool as a model would, and gives the call's step. */
  call(name: string, args: string): string {
    const way = this.tools.wayTo(name) ?? name;
    // Text that is no JSON goes as it is, and is refused as such. Within the wrapper it could name another tool.
    if (way !== name && args.trim() && parseJson(args) === undefined) return this.call(way, args);
    if (way !== name) return this.call(way, `{"name":${JSON.stringify(name)},"arguments":${args.trim() || "{}"}}`);
    const stop = new AbortController();
    let id = "";
    this.host.events.once("tool-called", (call) => {
      id = call.id;
    });
    const ended = runTool({ ...this.host.agentContext(), signal: stop.signal }, name, args);
    return this.#track(id, stop, ended);
  }

  cancel(id: string): void {
    const stop = this.#running.get(id);
    const { kind, name = "", source = "", endedAt } = this.timeline.entry(id)?.step ?? {};
    if (stop) stop.abort(new Error("it was cancelled in the inspector"));
    else if (kind !== "task" || endedAt !== undefined)
      throw new Refusal(409, "It has ended already, or was not started here.");
    // After a reload, the task goes on in the old version.
    else for (const { remote } of this.extension(source).supervisor.processes) void remote.cancelTask.asEvent(name);
  }

  /** The run is a step, which shows how it ends. */
  runSchedule(extension: string, name: string): void {
    const { run, supervisor } = this.extension(extension);
    if (!run?.schedules.some((schedule) => schedule.name === name))
      throw new Refusal(404, `${extension} is not running a schedule named ${name}.`);
    supervisor.current?.remote.runSchedule(name).catch(() => {});
  }

  cancelAll(): void {
    for (const id of this.#running.keys()) this.cancel(id);
  }

  #track(id: string, stop: AbortController, ended: Promise<unknown>): string {
    this.#running.set(id, stop);
    void ended.then(() => this.#running.delete(id));
    return id;
  }
}
