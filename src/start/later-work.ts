import { setMaxListeners } from "node:events";
import type { Call } from "../core/call/call.js";
import type { Catalog } from "../core/catalog/catalog.js";
import { recordsIn } from "../core/extension/state-files.js";
import type { ToolDef } from "../core/protocol/wire.js";
import { Work } from "../core/util/work.js";
import type { HostTasks } from "../features/tasks/lazy.js";
import type { Tasks } from "../features/tasks/tasks.js";
import type { Courier } from "../features/wake/courier.js";
import type { Service } from "./lifecycle.js";

/** The tasks, events and schedules of an extension that serves a host. The code for each loads only once there is one. */
export class LaterWork implements Service, HostTasks {
  readonly #catalog: Catalog;
  readonly #publish: () => Promise<unknown>;
  #stopping: AbortController | undefined;
  #loaded: Tasks | undefined;
  readonly #adding = new Work<Call>();
  #tasks: Promise<Tasks> | undefined;
  #courier: Promise<Courier> | undefined;
  #looking: NodeJS.Timeout | undefined;
  #schedules: Promise<void>[] = [];

  /** `publish` registers again, with the tool that the tasks offer. */
  constructor(catalog: Catalog, publish: () => Promise<unknown>) {
    this.#catalog = catalog;
    this.#publish = publish;
  }

  /** The tool that the tasks offer, if there are any. */
  definitions(): ToolDef[] {
    return this.#loaded?.definitions() ?? [];
  }

  answer(call: Call): Promise<string | undefined> | undefined {
    // A model that the host has left with a timeout calls again at once, and must find the task of its first call.
    return this.#adding.isIdle
      ? this.#loaded?.answer(call)
      : this.#adding.idle().then(() => this.#loaded?.answer(call));
  }

  add(call: Call): Promise<string> {
    return this.#load()
      .then((tasks) => tasks.add(call))
      .finally(this.#adding.add(call));
  }

  /** Does nothing unless the task runs in this process. */
  cancelTask(id: string): void {
    this.#loaded?.cancel(id);
  }

  #load(): Promise<Tasks> {
    this.#tasks ??= import("../features/tasks/tasks.js").then(({ Tasks }) => {
      this.#loaded = new Tasks(this.#catalog, this.#publish, this.#stop.signal);
      return this.#loaded;
    });
    return this.#tasks;
  }

  /** Takes up what an earlier process has left, and what is stored from now on. */
  start(): void {
    if (this.#stopping?.signal.aborted) return;
    const { extension } = this.#catalog;
    const { events, limits, schedules, state } = extension;
    const look = (): void => {
      if (this.#loaded || recordsIn(state.placeOf("tasks")).length > 0)
        this.#run(async () => (await this.#load()).look());
      if (recordsIn(state.placeOf("events")).length > 0) this.#handOver({ isNew: false });
    };
    events.on("event-stored", () => this.#handOver({ isNew: true }));
    this.#looking = setInterval(() => this.#run(look), limits.leftWork).unref();
    this.#run(look);
    this.#schedules = [...schedules.values()].map((schedule) =>
      this.#run(async () =>
        (await import("../features/wake/schedules.js")).keepSchedule(extension, schedule, this.#stop.signal),
      ),
    );
  }

  /** Runs a schedule out of its time. False when there is none of that name. */
  async runSchedule(name: string): Promise<boolean> {
    const { extension } = this.#catalog;
    const schedule = extension.schedules.get(name);
    if (schedule) await (await import("../features/wake/schedules.js")).runNow(extension, schedule, this.#stop.signal);
    return schedule !== undefined;
  }

  /** After `drain`, resolves when no task and no schedule runs in this process. */
  async idle(): Promise<void> {
    await Promise.all([this.#loaded?.idle(), ...this.#schedules]);
  }

  /** Running tasks and schedules go on, as calls do. */
  async drain(): Promise<void> {
    clearInterval(this.#looking);
    this.#stop.abort();
    await (await this.#courier)?.idle();
  }

  #handOver(options: { isNew: boolean }): void {
    this.#courier ??= import("../features/wake/courier.js").then(
      ({ Courier }) => new Courier(this.#catalog.extension, this.#stop.signal),
    );
    this.#run(async () => (await this.#courier)?.start(options));
  }

  async #run(work: () => unknown): Promise<void> {
    try {
      await work();
    } catch (error) {
      this.#catalog.extension.log.error("the stored tasks, events or schedules could not be taken up", error);
    }
  }

  /** Made at its first use, since the first `AbortController` of a process slows its start. */
  get #stop(): AbortController {
    if (!this.#stopping) {
      this.#stopping = new AbortController();
      setMaxListeners(0, this.#stopping.signal);
    }
    return this.#stopping;
  }
}
