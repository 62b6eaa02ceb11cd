import { rmSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { currentExtension } from "../../api/ambient.js";
import type { Tools, Toolset } from "../../api/toolset.js";
import type { Arguments, Callable } from "../../core/call/types.js";
import { Catalog } from "../../core/catalog/catalog.js";
import { givenStateRoot } from "../../core/environment/state-root.js";
import type { EventInfo, TaskInfo } from "../../core/extension/events.js";
import { temporaryStateRoot } from "../../core/extension/state.js";
import { GolemError, SetupError } from "../../core/protocol/errors.js";
import { START_MS } from "../../core/protocol/limits.js";
import type { Registration } from "../../core/protocol/wire.js";
import { seconds } from "../../core/util/waiting.js";
import { filesSentBy } from "../../features/chat/links.js";
import { hasEnded } from "../../features/tasks/words.js";
import { Client } from "../../host/client/client.js";
import { ExpectedChats } from "../dev/expected-chats.js";
import { runTool } from "../embedded-host/agent.js";
import type { RemoteProvider } from "../embedded-host/extension-calls.js";
import { EmbeddedHost } from "../embedded-host/host.js";
import type { Turn, TurnRecord } from "../embedded-host/turn.js";
import type { ReplayOptions } from "../recording/replay.js";
import { Arrivals } from "./arrivals.js";
import { type HostOptions, limitsOf } from "./host-options.js";
import { type ModelRequest, recordRequest } from "./model-requests.js";
import { RecentOutput } from "./recent-output.js";
import { type ScriptStep, scriptedAnswers, scriptedModel } from "./script.js";
import type { HostedExtension } from "./test-extension.js";
import { TestExtension } from "./test-extension.js";
import { ScriptedUser, type TestUser } from "./test-user.js";
import { toolCaller } from "./tool-caller.js";

const ARRIVAL_MS = 10_000;

/** The options of `host.restart`. */
export interface RestartOptions {
  /** The name of the extension to restart. Default: all of them. */
  extension?: string;
  /** Stops it with SIGKILL, as Golem does, instead of SIGTERM. */
  kill?: boolean;
}

/** The options of `host.send`. */
export interface SendOptions {
  /** The id of the conversation. Default: `"test"`. */
  conversation?: string;
  /** The channel that the message comes from. Default: `"test"`. */
  channel?: string;
  /** Tools that run in the test's own process, for this turn alone. */
  tools?: Tools | Toolset;
}

/** A host for tests, which runs extensions as real processes. `startHost` makes one. */
export class TestHost {
  /** The host's address, as in `GOLEM_URL`. */
  readonly url: string;
  /** The host's token, as in `GOLEM_TOKEN`. */
  readonly token: string;
  /** A client for this host's API. */
  readonly client: Client;
  /** The folder that holds each extension's state. It is a new temporary one, unless `env` has `GOLEM_STATE_DIR`. */
  readonly stateDir: string;
  /** Every turn that was posted, by `send`, `replay`, a channel or an event, in order. */
  readonly turns: TurnRecord[] = [];
  /** What the model was asked in each round, and by each `model.ask`. */
  readonly modelRequests: ModelRequest[] = [];
  /** Plays the person for `user.tell`, `ask`, `confirm` and approvals, unless an extension runs a `ChatChannel`. */
  readonly user: TestUser;
  readonly #user = new ScriptedUser();
  readonly #host: EmbeddedHost;
  readonly #extensions: HostedExtension[] = [];
  readonly #output = new RecentOutput();
  readonly #ownsState: boolean;
  readonly #runsChannels: boolean;
  readonly #script: ScriptStep[] = [];
  readonly #channelTurns = new Arrivals<TurnRecord>();
  readonly #endedTasks = new Arrivals<TaskInfo>();
  readonly #events = new Arrivals<EventInfo>();
  readonly #closing = new AbortController();
  #model: EmbeddedHost["model"];
  #isSending = false;

  private constructor(host: EmbeddedHost, { env, channels = true }: HostOptions) {
    // The shell's own may lead to the data of installed extensions.
    const given = givenStateRoot(env ?? {});
    this.stateDir = given ?? temporaryStateRoot();
    this.#ownsState = given === undefined;
    this.#runsChannels = channels;
    this.#host = host;
    this.user = this.#user;
    this.url = host.url;
    this.token = host.token;
    this.client = new Client(host.url, host.token);
    this.#model = host.model;
    host.model = (messages, tools, signal) => {
      this.modelRequests.push(recordRequest(messages, tools));
      return this.#model(messages, tools, signal);
    };
    host.asks.advice = "give host.script() its answer, or startHost() a `model`.";
    const ended = new Set<string>();
    host.events
      .on("ask-began", ({ messages }) => this.modelRequests.push({ messages, tools: [] }))
      .on("turn-posted", (turn) => this.#noteTurn(turn))
      .on("event-stored", (_extension, event) => this.#events.add(event))
      .on(
        "events-answered",
        (extension, conversation, text) =>
          void this.#user.receive(extension, { kind: "tell", text, conversation, files: filesSentBy(text) }),
      )
      .on("task", (_extension, task) => {
        if (hasEnded(task) && !ended.has(task.id)) this.#endedTasks.add(task);
        if (hasEnded(task)) ended.add(task.id);
      });
  }

  /** @internal Use `startHost`. */
  static async start(options: HostOptions): Promise<TestHost> {
    const { extensions = ["."], model, tools, port, token, startTimeout = START_MS } = options;
    const limits = limitsOf(options);
    const { extensionFor = (folder, setting) => new TestExtension(folder, setting) } = options;
    const self = new TestHost(
      await EmbeddedHost.start({ port, token, callTimeout: options.callTimeout, home: "test" }),
      options,
    );
    try {
      if (model) self.#model = self.#host.providerModel(model);
      self.#host.asks.model = model;
      if (tools) self.addTools(tools);
      const env = { ...inheritedEnvironment(), ...options.env, GOLEM_STATE_DIR: self.stateDir };
      const chats = self.#runsChannels ? new ExpectedChats() : undefined;
      const onLine = (line: string): void => self.#output.add(line);
      const setting = { host: self.#host, env, startTimeout, limits, onLine, user: self.#user, chats };
      self.#extensions.push(...extensions.map((folder) => extensionFor(folder, setting)));
      await self.#startAll(self.#extensions);
      return self;
    } catch (error) {
      await self.close();
      throw error;
    }
  }

  /**
   * Gives a typed caller for a tool, with which you can also use its streams. It needs no entry in `golem.uses`.
   * @example
   * const { stdout } = await host.tool("gzip").start({}, { stdin: "hello" }).collect();
   */
  tool<Args = Arguments, Result = unknown>(name: string): Callable<Args, Result> {
    return toolCaller(this.#host, name);
  }

  /**
   * Calls a tool and gives the value that it returned. It rejects with a `ToolError`.
   * @example
   * const count = await host.call<number>("countWords", { text: "one two" }); // 2
   */
  call<Result = unknown>(name: string, args: object = {}): Promise<Result> {
    return this.tool<object, Result>(name).call(args);
  }

  /**
   * Calls a tool and gives the exact text that a model would get. For a failure, that is `error: <message>`.
   * @example
   * await host.callAsModel("countWords", { text: "one two" }); // "2"
   */
  callAsModel(name: string, args: unknown = {}): Promise<string> {
    return runTool(this.#host.agentContext(), name, JSON.stringify(args));
  }

  /**
   * Queues the model's replies, one for each round of a turn and each `model.ask`. With none left, the request fails.
   * @example
   * host.script({ call: "countWords", args: { text: "one two" } }, "Two words.");
   * await host.send("How long is 'one two'?");
   */
  script(...steps: ScriptStep[]): void {
    this.#script.push(...steps);
    this.#model = scriptedModel(this.#script);
    this.#host.asks.script = scriptedAnswers(this.#script, "host.script()");
  }

  /**
   * Sends a message to the agent and waits for the turn to end. If the turn fails, it rejects with a `GolemError`.
   * @example
   * host.script("Hello to you.");
   * const { reply, calls } = await host.send("Hello");
   */
  async send(
    text: string,
    { conversation = "test", channel = "test", tools }: SendOptions = {},
  ): Promise<TurnRecord & { reply: string }> {
    const catalog = tools && Catalog.of(currentExtension(), tools);
    let turn: Turn;
    this.#isSending = true;
    try {
      turn = this.#host.chat.say({ conversation, channel, text }, { tools: catalog });
    } finally {
      this.#isSending = false;
    }
    const record = await turn.ended;
    if (record.reply === undefined) throw new GolemError(record.error ?? "the turn failed");
    const files = filesSentBy(record.reply);
    if (files.length > 0) await this.#user.receive("", { kind: "tell", text: record.reply, conversation, files });
    return record as TurnRecord & { reply: string };
  }

  /**
   * Waits for the next turn that a channel or an event begins, and gives it once it has ended. A turn that began before
   * this call counts too. `timeout` is in milliseconds, and its default is 10 s.
   * @example
   * const { text, reply } = await host.nextTurn();
   */
  nextTurn({ timeout = ARRIVAL_MS } = {}): Promise<TurnRecord> {
    return this.#next(this.#channelTurns, timeout, "no turn from a channel ended");
  }

  /**
   * Waits for the next task to end, and gives it. One that ended before this call counts too.
   * @example
   * await host.callAsModel("mirror", { url: "https://example.com" });
   * const { state, text } = await host.nextTask(); // "done", and the result as the model gets it
   */
  nextTask({ timeout = ARRIVAL_MS } = {}): Promise<TaskInfo> {
    return this.#next(this.#endedTasks, timeout, "no task ended");
  }

  /**
   * Waits for the next event that wakes the agent, and gives what `agent.wake` was given. An earlier one counts too.
   * @example
   * const { text, data } = await host.nextEvent();
   */
  nextEvent({ timeout = ARRIVAL_MS } = {}): Promise<EventInfo> {
    return this.#next(this.#events, timeout, "nothing woke the agent");
  }

  /**
   * Runs a schedule now, and waits for its function. It rejects if that throws.
   * @example
   * await host.runSchedule("briefing");
   * const { reply } = await host.nextTurn();
   */
  async runSchedule(name: string): Promise<void> {
    for (const extension of this.#extensions) if (await extension.runSchedule(name)) return;
    throw new SetupError(`no extension of this host has a schedule named ${JSON.stringify(name)}.`);
  }

  /**
   * Plays a recorded conversation against the real tools, using the state that they have now. If a result differs, it
   * rejects with a report like that of `golem replay`.
   * @example
   * await host.replay("test/recordings/convert.json");
   */
  async replay(file: string | URL, options: ReplayOptions = {}): Promise<void> {
    const { replay } = await import("../recording/replay.js");
    const howToAdd = "Name each extension's folder under `extensions` in startHost().";
    const stage = { host: this.#host, answerers: this.#user.answerers, signal: this.#closing.signal, howToAdd };
    const { hasPassed, report } = await replay(stage, typeof file === "string" ? file : fileURLToPath(file), options);
    if (!hasPassed) throw new GolemError(report);
  }

  /**
   * Adds tools that run in the test's own process, for one conversation or for all. It gives a function that removes
   * them again.
   * @example
   * const remove = host.addTools([tool({ name: "clock", input: { type: "object" }, run: () => "12:00" })]);
   */
  addTools(tools: Tools | Toolset, { conversation }: { conversation?: string } = {}): () => void {
    const extra = { catalog: Catalog.of(currentExtension(), tools), conversation };
    this.#host.extraTools.add(extra);
    return () => void this.#host.extraTools.delete(extra);
  }

  /**
   * Gives an object that calls a provider as the host does.
   * @example
   * const reply = await host.provider("echo").chat("small", [{ role: "user", content: "Hello" }]);
   */
  provider(id: string): RemoteProvider {
    return this.#host.calls.provider(id);
  }

  /**
   * Lists the extensions that are registered, with their tools, providers and channels.
   * @example
   * const names = host.registrations().flatMap(({ tools = [] }) => tools.map(({ name }) => name));
   */
  registrations(): Registration[] {
    return JSON.parse(JSON.stringify(this.#host.registrations.list()));
  }

  /**
   * Gives what the extensions have printed and logged.
   * @example
   * console.log(host.output());
   */
  output(): string {
    return String(this.#output);
  }

  /**
   * Stops the extensions and starts them again with the same state folder.
   * @example
   * await host.restart({ kill: true }); // as Golem does it, so no stop hook runs
   */
  async restart({ extension, kill }: RestartOptions = {}): Promise<void> {
    const chosen = this.#extensions.filter(({ name }) => extension === undefined || name === extension);
    if (extension !== undefined && chosen.length === 0) {
      const names = this.#extensions.map(({ name }) => name).join(", ");
      throw new SetupError(
        `this host runs no extension named ${JSON.stringify(extension)}. It has: ${names || "none"}.`,
      );
    }
    await Promise.all(chosen.map((one) => one.stop({ kill })));
    await this.#startAll(chosen);
  }

  /**
   * Stops the extensions and the host, and removes the temporary state folder.
   * @example
   * import { after } from "node:test";
   *
   * const host = await startHost();
   * after(() => host.close());
   */
  async close(): Promise<void> {
    this.#closing.abort(new GolemError("the host was closed"));
    await Promise.all(this.#extensions.map((extension) => extension.stop()));
    await this.#host.close();
    if (this.#ownsState) rmSync(this.stateDir, { recursive: true, force: true });
  }

  /** Closes the host at the end of a block that declared it with `await using`. */
  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async #startAll(extensions: HostedExtension[]): Promise<void> {
    await Promise.all(extensions.map((extension) => extension.start()));
    // Only now, so that a channel's first turn finds every extension's tools.
    if (this.#runsChannels) for (const extension of extensions) extension.startChannel();
    this.#host.chat.isOpen = true;
  }

  async #next<Item>(arrivals: Arrivals<Item>, timeout: number, nothing: string): Promise<Item> {
    const item = await arrivals.next(timeout);
    if (item) return item;
    throw new GolemError(`${nothing} within ${seconds(timeout)}. The extensions printed:\n${this.output()}`);
  }

  #noteTurn(turn: Turn): void {
    this.turns.push(turn.record);
    if (!this.#isSending && !turn.options.script) this.#channelTurns.add(turn.ended);
  }
}

/** Without the defaults of this process's manifest, since another extension may have its own for the same names. */
function inheritedEnvironment(): NodeJS.ProcessEnv {
  const { defaultSettings } = currentExtension();
  return Object.fromEntries(Object.entries(process.env).filter(([name, value]) => defaultSettings[name] !== value));
}

/**
 * Starts a host for a test, with the extension in the working directory or those that you name. It resolves once they
 * have registered.
 * @example
 * await using host = await startHost({ env: { API_KEY: "test" } });
 * const count = await host.call("countWords", { text: "one two" });
 */
export function startHost(options: HostOptions = {}): Promise<TestHost> {
  return TestHost.start(options);
}
