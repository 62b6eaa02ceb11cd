import type { Tools, Toolset } from "../../runtime/api/toolset.js";
import { callable } from "../../runtime/call/tool-run.js";
import type { Arguments, Callable } from "../../runtime/call/types.js";
import { Catalog } from "../../runtime/catalog/catalog.js";
import { Client } from "../../runtime/client/client.js";
import { readManifest } from "../../runtime/manifest/manifest.js";
import { GolemError, SetupError } from "../../runtime/protocol/errors.js";
import type { Message, Registration, ToolDef } from "../../runtime/protocol/wire.js";
import { callRemote } from "../../runtime/transport/remote/remote-tool.js";
import { type Deferred, deferred, seconds, settlesWithin } from "../../runtime/util/waiting.js";
import { runTool } from "../host/agent.js";
import type { RemoteProvider } from "../host/extension-calls.js";
import { EmbeddedHost } from "../host/host.js";
import { ExtensionProcess } from "../host/supervisor/extension-process.js";
import type { Turn, TurnRecord } from "../host/turn.js";
import { type ScriptStep, scriptedModel } from "./script.js";

export interface HostOptions {
  /** The extensions' folders. Default: the working directory. */
  extensions?: string[];
  /** Added to the extensions' environment. No `.env` is read. */
  env?: Record<string, string | undefined>;
  /** `provider:model`, from one of the extensions. Default: the built-in provider, until `script` is called. */
  model?: string;
  /** Tools in this process, for all conversations. Each needs an `input`. */
  tools?: Tools | Toolset;
  /** Whether channels run. Default: true. */
  channels?: boolean;
  /** Default: a free one. */
  port?: number;
  /** Default: a random one. */
  token?: string;
}

export interface SendOptions {
  conversation?: string;
  channel?: string;
  /** Tools in this process, for this turn alone. */
  tools?: Tools | Toolset;
}

/** The embedded host with extensions running as real processes. */
export class TestHost {
  readonly url: string;
  readonly token: string;
  readonly client: Client;
  /** Every turn that was posted, by `send` or by a channel, in order. */
  readonly turns: TurnRecord[] = [];
  /** What the model was asked in each round. */
  readonly modelRequests: { messages: Message[]; tools: ToolDef[] }[] = [];
  readonly #host: EmbeddedHost;
  readonly #processes: ExtensionProcess[] = [];
  readonly #lines: string[] = [];
  readonly #script: ScriptStep[] = [];
  readonly #arrivals: Deferred<TurnRecord>[] = [];
  #model: EmbeddedHost["model"];
  #posted = 0;
  #awaited = 0;
  #isSending = false;

  private constructor(host: EmbeddedHost) {
    this.#host = host;
    this.url = host.url;
    this.token = host.token;
    this.client = new Client(host.url, host.token);
    this.#model = host.model;
    host.model = (messages, tools, signal) => {
      this.modelRequests.push({ messages, tools });
      return this.#model(messages, tools, signal);
    };
    host.onTurn = (turn) => this.#noteTurn(turn);
  }

  /** @internal Use `startHost`. */
  static async start({
    extensions = ["."],
    env,
    model,
    tools,
    channels = true,
    port,
    token,
  }: HostOptions): Promise<TestHost> {
    const self = new TestHost(await EmbeddedHost.start({ port, token }));
    try {
      if (model) self.#model = self.#host.providerModel(model);
      if (tools) self.addTools(tools);
      await Promise.all(extensions.map((folder) => self.#launch(folder, env)));
      // Only now, so that a channel's first turn finds every extension's tools.
      if (channels) for (const running of self.#processes) running.tell({ type: "start-channel" });
      return self;
    } catch (error) {
      await self.close();
      throw error;
    }
  }

  /** An extension's tool, for typed results and streams. It needs no grant. */
  tool<Args = Arguments, Result = unknown>(name: string): Callable<Args, Result> {
    return callable((other = name) => (args, request) => {
      const local = this.#host
        .agentContext()
        .localTools()
        .find((catalog) => catalog.has(other));
      return local ? local.handler(other)(args, request) : callRemote(this.#host, other, args, request);
    });
  }

  /** A tool's typed result. A failure is a `ToolError`. */
  call<Result = unknown>(name: string, args: object = {}): Promise<Result> {
    return this.tool<object, Result>(name).call(args);
  }

  /** The very text that a model gets for a call, which for a failure is `error: <message>`. */
  callAsModel(name: string, args: unknown = {}): Promise<string> {
    return runTool(this.#host.agentContext(), name, JSON.stringify(args));
  }

  /** Queues the model's replies, one for each round. A round with no reply left fails its turn. */
  script(...steps: ScriptStep[]): void {
    this.#script.push(...steps);
    this.#model = scriptedModel(this.#script);
  }

  /** Runs a turn to its end. A turn that fails throws `GolemError`. */
  async send(
    text: string,
    { conversation = "test", channel = "test", tools }: SendOptions = {},
  ): Promise<TurnRecord & { reply: string }> {
    const catalog = tools && Catalog.of(tools);
    let turn: Turn;
    this.#isSending = true;
    try {
      turn = this.#host.postTurn({ conversation, channel, text }, catalog);
    } finally {
      this.#isSending = false;
    }
    const record = await turn.ended;
    if (record.reply === undefined) throw new GolemError(record.error ?? "the turn failed");
    return record as TurnRecord & { reply: string };
  }

  /** The next turn that a channel posted, or will post, once it has ended. Default `timeout`: 10 s. */
  async nextTurn({ timeout = 10_000 } = {}): Promise<TurnRecord> {
    const { promise } = this.#arrival(this.#awaited++);
    if (await settlesWithin(promise, timeout)) return promise;
    this.#awaited--;
    throw new GolemError(
      `no turn from a channel ended within ${seconds(timeout)}. The extensions printed:\n${this.output()}`,
    );
  }

  /** Adds tools in this process, for one conversation or for all. Returns the way to remove them. */
  addTools(tools: Tools | Toolset, { conversation }: { conversation?: string } = {}): () => void {
    const extra = { catalog: Catalog.of(tools), conversation };
    this.#host.extraTools.add(extra);
    return () => void this.#host.extraTools.delete(extra);
  }

  /** Calls a provider as the host does. */
  provider(id: string): RemoteProvider {
    return this.#host.calls.provider(id);
  }

  /** The live extensions. */
  registrations(): Registration[] {
    return JSON.parse(JSON.stringify(this.#host.registrations.list()));
  }

  /** All that the extensions have printed. */
  output(): string {
    return this.#lines.join("\n");
  }

  /** Stops the extensions and the host. */
  async close(): Promise<void> {
    await Promise.all(this.#processes.map((running) => running.stop()));
    await this.#host.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async #launch(path: string, env: HostOptions["env"]): Promise<void> {
    const { folder, name } = readManifest(path);
    const onLine = (line: string): void => void this.#lines.push(line);
    const running = new ExtensionProcess({ folder, address: this.#host, env: { ...process.env, ...env }, onLine });
    this.#processes.push(running);
    void running.exited.then(() => running.registration && this.#host.registrations.drop(running.registration));
    if (!(await running.reaches("settled"))) throw new SetupError(`${name} did not start:\n${running.lastOutput}`);
  }

  #noteTurn(turn: Turn): void {
    this.turns.push(turn.record);
    if (!this.#isSending) void turn.ended.then(this.#arrival(this.#posted++).resolve);
  }

  #arrival(index: number): Deferred<TurnRecord> {
    this.#arrivals[index] ??= deferred();
    return this.#arrivals[index];
  }
}

/** Starts the embedded host and the extensions, and resolves when they have registered. */
export function startHost(options: HostOptions = {}): Promise<TestHost> {
  return TestHost.start(options);
}
