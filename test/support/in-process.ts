import { cpSync, mkdtempSync } from "node:fs";
import { findSourceMap } from "node:module";
import { fileURLToPath } from "node:url";
import { format } from "node:util";
import { startHost } from "golem-agent-sdk/testing";
import { onTestFinished } from "vitest";
import {
  buildExtension,
  CompilerProcess,
  capabilitiesOf,
  chatOf,
  createExtension,
  formatLogLine,
  LeaseKeeper,
  Lifecycle,
  logCalls,
  originActivity,
  personInChats,
  placeholderSettings,
  prepareModules,
  readManifest,
  serve,
  setMainExtension,
  settleTools,
  start,
} from "../../dist/internal.js";
import { temporaryFolder } from "./project.js";

// Runs extensions in the test's own process, through the same start as a launch. What belongs to a process is left
// out: signals, crashes, the watchdog, and the hiding of secrets in what the author's code prints.

/** The test files of a worker share it, and it ends with that worker. */
const compiler = new CompilerProcess();

// Each extension listens for the exit, to remove its files.
process.setMaxListeners(0);
process.setSourceMapsEnabled(true);
Error.stackTraceLimit = 50;

// Vitest writes the stacks in this process, and knows no source maps but its own.
const writeStack = Error.prepareStackTrace;
Error.prepareStackTrace = (error, frames) =>
  writeStack(error, frames).replace(/(file:\/\/[^\s()]+):(\d+):(\d+)/g, (place, file, line, column) => {
    const { originalSource, originalLine, originalColumn } = findSourceMap(file)?.findEntry(line - 1, column - 1) ?? {};
    if (!originalSource?.startsWith("file:")) return place;
    return `${fileURLToPath(originalSource)}:${originalLine + 1}:${originalColumn + 1}`;
  });

const printers = new WeakMap();
for (const method of ["log", "info", "warn", "error"]) {
  const print = console[method];
  console[method] = (...values) => {
    // A signal's listener runs in no activity.
    const onLine = printers.get(originActivity()?.extension ?? running.at(-1));
    if (onLine) onLine(format(...values));
    else print(...values);
  };
}

const compiledOnce = new Map();

/** Marks a project that never changes, so that it is compiled once however often it starts. Gives the folder. */
export function unchanging(folder) {
  compiledOnce.set(folder, undefined);
  return folder;
}

/** A copy has paths that Node has not loaded, so each start has module state of its own. */
async function copyOfCompiled(request) {
  const compiled = compiledOnce.get(request.root) ?? (await compiler.compileToCache(request));
  compiledOnce.set(request.root, compiled);
  const folder = mkdtempSync(`${compiled.folder}x`);
  cpSync(compiled.folder, folder, { recursive: true });
  return { ...compiled, folder };
}

/** Compiles a project anew, with the one compiler of this worker. Each result has paths that Node has not loaded. */
function compileProject(manifest) {
  return prepareModules(manifest, (request) =>
    compiledOnce.has(request.root) ? copyOfCompiled(request) : compiler.compileToCache(request),
  );
}

/** Writes a project's `dist`, with the same compiler. */
export async function buildHere(folder) {
  await buildExtension(readManifest(folder), (request) => compiler.compile(request));
  return folder;
}

const running = [];
const firstFolder = process.cwd();
/** For each variable, its value before any extension set it, and then each running extension's. They stop in any order. */
const variables = new Map();

function lendVariables(env) {
  const lent = Object.entries(env).flatMap(([name, value]) => (value === undefined ? [] : [{ name, value }]));
  for (const one of lent) {
    variables.set(one.name, [...(variables.get(one.name) ?? [{ value: process.env[one.name] }]), one]);
    process.env[one.name] = one.value;
  }
  return () => {
    for (const one of lent.splice(0)) {
      const others = variables.get(one.name).filter((other) => other !== one);
      if (others.length > 1) variables.set(one.name, others);
      else variables.delete(one.name);
      if (process.env[one.name] !== one.value) continue;
      if (others.at(-1).value === undefined) delete process.env[one.name];
      else process.env[one.name] = others.at(-1).value;
    }
  };
}

/** The author's code reads `process.env` and the working directory, so it finds those of the latest extension. */
export async function startHere(folder, { env, onLine, startOptions, cached, ...options }) {
  const manifest = readManifest(folder);
  const modules = await (cached ? prepareModules(manifest) : compileProject(manifest));
  const print = (line) => onLine(formatLogLine(line));
  const extension = createExtension(manifest, { ...options, env, stateRoot: env.GOLEM_STATE_DIR, print });
  const lifecycle = new Lifecycle(extension);
  const restoreVariables = lendVariables(env);
  process.chdir(manifest.folder);
  printers.set(extension, onLine);
  setMainExtension(extension);
  running.push(extension);
  logCalls(extension);
  async function stop() {
    await lifecycle.stop();
    restoreVariables();
    if (running.includes(extension)) running.splice(running.indexOf(extension), 1);
    process.chdir(running.at(-1)?.manifest.folder ?? firstFolder);
    setMainExtension(running.at(-1) ?? createExtension({ name: "" }));
  }
  try {
    return { lifecycle, stop, started: await start(lifecycle, manifest, { ...startOptions, modules }) };
  } catch (error) {
    await stop();
    throw error;
  }
}

class InProcessExtension {
  #running;
  #served;

  constructor(folder, setting) {
    this.name = readManifest(folder).name;
    this.folder = folder;
    this.setting = setting;
  }

  async start() {
    const { host, user, chats, limits, cached, onLine, isAlone, installed, personFor } = this.setting;
    const atHand = {
      expectsChat: async () => (await chats?.areAny()) ?? false,
      deliver: async (message, signal, call) => user.receive(this.name, message, call, signal),
    };
    const person = personFor?.(host, atHand) ?? atHand;
    const local = host.chat?.around(person) ?? person;
    const env = { ...this.setting.env, GOLEM_URL: host.url, GOLEM_TOKEN: host.token };
    host.noteFolders(this, env);
    const starting = startHere(this.folder, {
      env,
      limits,
      cached,
      installed,
      onLine,
      localModel: host.asks?.answer,
      person: (own) => personInChats(own, isAlone ? undefined : local),
    });
    chats?.note(
      this.folder,
      Boolean(readManifest(this.folder).channel),
      starting.then(
        ({ started }) => chatOf(started.channel) !== undefined,
        () => undefined,
      ),
    );
    this.#running = await starting;
    const { lifecycle, started } = this.#running;
    const { events, secrets } = started.extension;
    for (const secret of secrets.values) host.secrets.add(secret);
    secrets.onAdd = (secret) => host.secrets.add(secret);
    host.follow?.(this.name, events);
    const settled = new Promise((resolve) => events.once("settled", resolve));
    const beats = new LeaseKeeper((news) => keeper.onNews(news));
    const keeper = { order: (order) => beats.take(order) };
    this.#served = await serve(lifecycle, started, { keeper, onChannelFailure: () => this.stop() });
    await settled;
  }

  startChannel() {
    this.#served.channel.start();
  }

  runSchedule(name) {
    return this.#served.later.runSchedule(name);
  }

  async stop({ kill } = {}) {
    if (kill) throw new Error("only a real process can be killed. Use hostFor from running.ts.");
    await this.#running?.stop();
  }
}

/**
 * As `startHost`, and it also takes `limits`. A start that fails rejects with the extension's own error. With `cached`,
 * the code comes from the cache or from a new compiler, as at a real start. `personFor(embeddedHost, usual)` gives
 * the person at hand in place of the usual one, which `host.user` plays.
 */
export function startHostHere({ cached, personFor, ...options } = {}) {
  return startHost({
    ...options,
    extensionFor: (folder, setting) => new InProcessExtension(folder, { ...setting, cached, personFor }),
  });
}

/** A host that runs the extensions in this process, and closes when the test ends. The options come last. */
export async function hostHere(...folders) {
  const options = typeof folders.at(-1) === "object" ? folders.pop() : {};
  const host = await startHostHere({ extensions: folders, ...options });
  onTestFinished(() => host.close());
  return host;
}

/**
 * Starts an extension for any host, which need not be there, and stops it when the test ends. `started` settles once
 * the host has answered the registration, and the channel runs from then on. With `isAlone`, nobody is at hand.
 */
export function backgroundHere({ url, token }, folder, { env, limits, isAlone, installed } = {}) {
  let printed = "";
  const running = new InProcessExtension(folder, {
    host: { url, token, secrets: new Set(), noteFolders() {} },
    env: { ...process.env, GOLEM_STATE_DIR: temporaryFolder(), ...env },
    limits,
    isAlone,
    installed,
    onLine(line) {
      printed += `${line}\n`;
    },
  });
  const started = running.start().then(() => running.startChannel());
  const stop = () => running.stop();
  started.catch(() => {});
  onTestFinished(stop);
  return { started, stop, printed: () => printed };
}

/** Puts a project's code in the cache, so that a real process needs no compiler of its own. Gives the folder. */
export async function precompiled(folder) {
  await compileProject(readManifest(folder));
  return folder;
}

/** What `golem list` finds: the `tools` by name, the `providers` and `channels`, and the `output` of the log. */
export async function listHere(folder, { env = {}, limits, cached } = {}) {
  const lines = [];
  const given = { ...process.env, ...env };
  const { started, stop } = await startHere(folder, {
    env: { ...given, ...placeholderSettings(readManifest(folder).env, given, []) },
    limits,
    cached,
    onLine: (line) => lines.push(line),
    startOptions: { skipsHooks: true },
  });
  try {
    await settleTools(started);
    const { tools = [], ...others } = JSON.parse(JSON.stringify(capabilitiesOf(started)));
    return { ...others, tools: Object.fromEntries(tools.map((tool) => [tool.name, tool])), output: lines.join("\n") };
  } finally {
    await stop();
  }
}

/** The latest extension that started in this process and still runs. */
export function latestExtension() {
  return running.at(-1);
}
