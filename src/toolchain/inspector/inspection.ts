import type { Registration } from "../../core/protocol/wire.js";
import type { Manifest } from "../../start/manifest/manifest.js";
import type { Supervisor } from "../dev/supervisor.js";
import { runTool } from "../embedded-host/agent.js";
import type { EmbeddedHost } from "../embedded-host/host.js";
import { Refusal } from "../embedded-host/refusal.js";
import { Recorder } from "../recording/recorder.js";
import { viewOf, WatchedExtension } from "./extensions.js";
import { followHost } from "./host-steps.js";
import { Questions } from "./questions.js";
import { Timeline } from "./timeline.js";
import type { Session } from "./wire.js";

/** All that the inspector knows of one `golem dev`, and what its page can do there. */
export class Inspection {
  readonly host: EmbeddedHost;
  readonly recorder: Recorder;
  readonly timeline: Timeline;
  readonly questions: Questions;
  readonly watched = new Map<string, WatchedExtension>();
  readonly #model: string | undefined;
  /** The turns and calls that the page has started, while they run. */
  readonly #running = new Map<string, AbortController>();
  #registrations: Registration[] = [];
  #toolsRevision = 0;

  constructor(host: EmbeddedHost, model: string | undefined) {
    this.host = host;
    this.recorder = new Recorder(host);
    this.#model = model;
    this.timeline = new Timeline(host.secrets);
    this.questions = new Questions(this.timeline);
    followHost(host, this.timeline, model);
  }

  watch(manifest: Manifest, supervisor: Supervisor): WatchedExtension {
    const extension = new WatchedExtension(manifest, supervisor, this.host, this.timeline);
    this.watched.set(manifest.name, extension);
    return extension;
  }

  session(): Session {
    const live = this.host.registrations.list();
    const before = this.#registrations;
    if (live.length !== before.length || live.some((one, index) => one !== before[index])) this.#toolsRevision++;
    this.#registrations = live;
    const extensions = [
      ...[...this.watched].map(([name, extension]) => extension.view(live.find((one) => one.name === name))),
      ...live.filter(({ name }) => !this.watched.has(name)).map((one) => viewOf(one.name, one)),
    ];
    return { model: this.#model, extensions, toolsRevision: this.#toolsRevision };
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
    if (!stop) throw new Refusal(409, "It has ended already, or was not started here.");
    stop.abort(new Error("it was cancelled in the inspector"));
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
