import { setTimeout as sleep } from "node:timers/promises";
import type { Catalog } from "../../core/catalog/catalog.js";
import { userStateRoot } from "../../core/environment/state-root.js";
import type { Extension } from "../../core/extension/extension.js";
import type { LocalPerson } from "../../core/person/person.js";
import { SetupError, ToolError } from "../../core/protocol/errors.js";
import type { ModelAnswer, ModelQuestion } from "../../core/protocol/model.js";
import { stampOfFile } from "../../core/util/hash.js";
import { deferred } from "../../core/util/waiting.js";
import { createExtension } from "../../create-extension.js";
import { chatOf } from "../../features/chat/types.js";
import { personInChats } from "../../host/person/person.js";
import { exitWithError, ignoreClosedOutputs } from "../../start/process/exit.js";
import { OwnProcess } from "../../start/process/own-process.js";
import type { Served } from "../../start/serve.js";
import { letDebuggerIn } from "./debugging/debugging.js";
import type { ChildApi, News, Plan, SupervisorApi } from "./protocol.js";
import { connect, FORWARDED } from "./protocol.js";
import type { Report } from "./reports.js";

// The entry point of an extension's process under a supervisor.

/** The host may have read the old address just before the new version took the name. */
const HANDOVER_MS = 200;

const detached = process.argv.includes("--detached");
const planned = deferred<Plan>();
const served = deferred<Served>();
let own: OwnProcess | undefined;
let catalog: Catalog;
let watched: string[] = [];
let hasPreloaded = false;
let lastQuestion = 0;

const supervisor = connect<SupervisorApi, ChildApi>(process, {
  async preload(modules) {
    hasPreloaded = true;
    // The first extension of a process takes milliseconds longer to make, and so do its outputs.
    createExtension({ name: "" });
    ignoreClosedOutputs();
    const { link, loadedFiles } = await import("./preload.js");
    return !modules || (await link(modules)) ? loadedFiles() : undefined;
  },
  start: planned.resolve,
  startChannel: async () => (await served.promise).channel.start(),
  runSchedule: async (name) => (await served.promise).later.runSchedule(name),
  cancelTask: async (id) => (await served.promise).later.cancelTask(id),
  // Through JSON, since a schema may hold what the message channel cannot copy.
  parametersOf: (tool) => JSON.stringify(catalog.get(tool)?.parameters),
  async retire({ finishesTasks }) {
    const { lease, channel, server, later } = await served.promise;
    // The running calls get all the time that they need.
    await Promise.all([lease.drain(), channel.drain(), later.drain(), sleep(HANDOVER_MS).then(() => server.drain())]);
    if (finishesTasks) await later.idle();
    await own?.exit(0);
  },
  watchWrites(paths) {
    watched = paths;
  },
});

function tell<Name extends keyof News>(name: Name, ...details: News[Name]): void {
  void supervisor.tell.asEvent(name, ...details);
}

async function run({ version, hasPerson, hasModel, wantsReports, inspect, limits }: Plan): Promise<Served> {
  if ("problem" in version) throw new SetupError(version.problem);
  const { manifest, modules } = version;
  // Node walks the whole graph to link it, which takes several times as long once calls are being tracked. A failure
  // shows again when the code is imported.
  if (hasPreloaded) await (await import("./preload.js")).link(modules);
  own = new OwnProcess(manifest, {
    ...{ stateRoot: userStateRoot(), detached, limits },
    person: (extension) => personInChats(extension, hasPerson ? supervisorsPerson() : undefined),
    localModel: hasModel ? supervisorsModel : undefined,
    debug: inspect && ((code) => letDebuggerIn(inspect, code, (url) => announce(url))),
  });
  const { extension } = own;
  for (const name of FORWARDED) extension.events.on(name, (...details: unknown[]) => tell(name, ...(details as never)));
  for (const secret of extension.secrets.values) tell("secret", secret);
  extension.secrets.onAdd = (secret) => tell("secret", secret);
  reportWrites(extension);
  if (wantsReports) {
    const send = (report: Report): void => tell("report", report);
    const { reportState, reportStdout } = await import("./state-reporter.js");
    (await import("./reporter.js")).reportWork(extension, send);
    reportState(extension, () => catalog, send);
    if (manifest.channel) reportStdout(extension, send);
  }
  if (manifest.channel)
    process.stdin.on("newListener", (event) => (event === "data" || event === "readable") && tell("reads-terminal"));
  return own.serve({
    modules,
    beforeHooks(started) {
      catalog = started.catalog;
      const chat = chatOf(started.channel) !== undefined;
      return waitFor(supervisor.loaded({ startHooks: extension.hooks.hasStartHooks, chat }));
    },
  });
}

function announce(url: string): Promise<void> {
  return waitFor(supervisor.tell("debuggable", url));
}

/** At other times the channel must not keep the process alive, or a start that can never finish would go unnoticed. */
async function waitFor<Value>(answer: Promise<Value>): Promise<Value> {
  process.channel?.ref();
  try {
    return await answer;
  } finally {
    process.channel?.unref();
  }
}

/** A question that is withdrawn ends at once, with no answer. */
function ask<Answer>(signal: AbortSignal, send: (id: number) => Promise<Answer>): Promise<Answer | undefined> {
  signal.throwIfAborted();
  const id = ++lastQuestion;
  return new Promise((resolve, reject) => {
    const withdraw = (): void => {
      void supervisor.withdraw.asEvent(id);
      resolve(undefined);
    };
    signal.addEventListener("abort", withdraw);
    send(id)
      .then(resolve, reject)
      .finally(() => signal.removeEventListener("abort", withdraw));
  });
}

async function supervisorsModel(question: ModelQuestion, signal: AbortSignal, call?: string): Promise<ModelAnswer> {
  const answer = await ask(signal, (id) => supervisor.askModel(id, question, call));
  if (!answer) throw signal.reason;
  if ("kind" in answer) throw new ToolError(answer.message, { kind: answer.kind });
  return answer;
}

function supervisorsPerson(): LocalPerson {
  return {
    approve: (prompt, signal, call) => ask(signal, (id) => supervisor.approve(id, prompt, call)),
    deliver: (message, signal, call) => ask(signal, (id) => supervisor.deliver(id, message, call)),
    expectsChat: (signal) => ask(signal, () => supervisor.expectsChat()),
    // The call waits, so that the supervisor hears of the answer before the result.
    witness: supervisor.witness,
    takeEvents: supervisor.takeEvents,
  };
}

/** Lets the supervisor tell a call's own write from the author's save, however the file was written. */
function reportWrites({ events }: Extension): void {
  let before = new Map<string, string | undefined>();
  let running = 0;
  events
    .on("call-began", () => {
      if (running++ > 0 || watched.length === 0) return;
      before = new Map(watched.map((path) => [path, stampOfFile(path)]));
      tell("busy");
    })
    .on("call-ended", () => {
      if (--running > 0 || before.size === 0) return;
      const now = [...before.keys()].map((path): [string, string | undefined] => [path, stampOfFile(path)]);
      tell(
        "idle",
        now.filter(([path, stamp]) => stamp !== before.get(path)),
      );
      before.clear();
    });
}

// The terminal may close while the supervisor is still compiling.
if (detached) process.on("SIGHUP", () => {});
const leave = (): unknown => own?.exit(0) ?? process.exit(0);
process.on("disconnect", leave);
if (!process.connected) leave();
waitFor(planned.promise).then(run).then(served.resolve, exitWithError);
