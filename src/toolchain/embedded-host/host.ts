import { randomBytes } from "node:crypto";
import { EventEmitter, once, setMaxListeners } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { resolve } from "node:path";
import type { Catalog } from "../../core/catalog/catalog.js";
import type { Environment } from "../../core/environment/settings.js";
import { fullPath } from "../../core/environment/state-root.js";
import type { Events } from "../../core/extension/events.js";
import { Secrets } from "../../core/extension/secrets/secrets.js";
import { errorCode, SetupError } from "../../core/protocol/errors.js";
import { HOST_CALL_MS, IDLE_CONNECTION_MS } from "../../core/protocol/limits.js";
import { bearerCheck } from "../../host/http/access.js";
import { type AgentContext, answerTurn, type Model } from "./agent.js";
import { Asks, readModelName } from "./asks.js";
import { builtinModel } from "./builtin-model.js";
import { Conversations } from "./conversations.js";
import type { HostEvents } from "./events.js";
import { ExtensionCalls } from "./extension-calls.js";
import { LocalChat } from "./local-chat.js";
import { Registrations } from "./registrations.js";
import { handleRequest } from "./routes.js";
import { Turn, type TurnOptions, type TurnRecord } from "./turn.js";

interface TaskAndEventNews {
  on(name: "task", listener: (...details: Events["task"]) => void): unknown;
  on(name: "event-stored", listener: (...details: Events["event-stored"]) => void): unknown;
}

interface HostSetup {
  port?: number;
  token?: string;
  /** When a call to a tool or a provider is ended, in milliseconds. */
  callTimeout?: number;
  /** The conversation that stands for the owner's private chat. */
  home?: string;
}

/** The host's routes, registry and agent loop, on loopback and in memory. */
export class EmbeddedHost {
  url = "";
  readonly token: string;
  readonly isAuthorized: (header: string | undefined) => boolean;
  readonly registrations = new Registrations();
  readonly calls: ExtensionCalls;
  readonly chat: LocalChat;
  readonly asks: Asks;
  readonly conversations = new Conversations((turn, ...rest) => answerTurn(this.agentContext(turn), turn, ...rest));
  /** Tools in this process, for one conversation or for all. */
  readonly extraTools = new Set<{ catalog: Catalog; conversation?: string }>();
  model: Model = builtinModel;
  readonly events = new EventEmitter<HostEvents>();
  /** The secrets of every extension that was started for this host, to be kept out of all that is shown or recorded. */
  readonly secrets = new Secrets();
  /** Where each started extension and its state are, by name, so that a recording holds no path of this machine, and its `golem.uses`. */
  readonly folders = new Map<string, { folder: string; stateRoot: string; uses: string[] }>();
  readonly #closing = new AbortController();
  readonly #server = createServer({ keepAliveTimeout: IDLE_CONNECTION_MS }, (request, response) => {
    void handleRequest(this, request, response);
  });

  private constructor({
    token = randomBytes(18).toString("hex"),
    callTimeout = HOST_CALL_MS,
    home = "dev",
  }: HostSetup) {
    this.token = token;
    this.secrets.add(token);
    this.isAuthorized = bearerCheck(token);
    this.calls = new ExtensionCalls(this.registrations, token, callTimeout);
    this.asks = new Asks(this.events, this.registrations, this.calls, token);
    this.chat = new LocalChat(
      {
        postTurn: (posted, options) => this.postTurn(posted, options),
        channelOf: (conversation) => this.conversations.channelOf(conversation),
        show: (conversation, markdown, source) => this.events.emit("events-answered", source, conversation, markdown),
      },
      home,
    );
    setMaxListeners(0, this.#closing.signal);
  }

  static async start({ port = 0, ...setup }: HostSetup = {}): Promise<EmbeddedHost> {
    const host = new EmbeddedHost(setup);
    await once(host.#server.listen(port, "127.0.0.1"), "listening").catch((error) => {
      throw errorCode(error) === "EADDRINUSE" ? new SetupError(`port ${port} is in use. Choose another.`) : error;
    });
    host.url = `http://127.0.0.1:${(host.#server.address() as AddressInfo).port}`;
    return host;
  }

  /** `name` is as `provider:model`. */
  providerModel(name: string): Model {
    const { provider, model } = readModelName(name);
    return (messages, tools, signal) => this.calls.provider(provider).chat(model, messages, tools, { signal });
  }

  /** `env` is what the extension runs with, in its own folder. */
  noteFolders({ name, folder, uses = [] }: { name: string; folder: string; uses?: string[] }, env: Environment): void {
    const given = env.GOLEM_STATE_DIR?.trim() ?? "";
    this.folders.set(name, {
      folder,
      uses,
      stateRoot: given.startsWith("~") ? fullPath(given) : resolve(folder, given),
    });
  }

  /** Passes on to this host's subscribers what one run of an extension says of its tasks and events. */
  follow(extension: string, events: TaskAndEventNews): void {
    events.on("task", (task, call) => this.events.emit("task", extension, task, call));
    events.on("event-stored", (event) => this.events.emit("event-stored", extension, event));
  }

  postTurn(posted: Omit<TurnRecord, "calls">, options?: TurnOptions): Turn {
    const turn = new Turn(posted, options);
    this.conversations.post(turn);
    this.events.emit("turn-posted", turn);
    return turn;
  }

  agentContext(turn?: Turn): AgentContext {
    const extrasOf = (scope: string | undefined): Catalog[] =>
      [...this.extraTools].filter(({ conversation }) => conversation === scope).map(({ catalog }) => catalog);
    const { tools, model, script, signal = this.#closing.signal } = turn?.options ?? {};
    return {
      model: (...request) =>
        script?.(request[1]) ??
        (model === undefined ? this.model : model === null ? builtinModel : this.providerModel(model))(...request),
      events: this.events,
      registrations: this.registrations,
      calls: this.calls,
      localTools: () => [
        ...(tools ? [tools] : []),
        ...(turn ? extrasOf(turn.record.conversation) : []),
        ...extrasOf(undefined),
      ],
      signal,
    };
  }

  async close(): Promise<void> {
    this.#closing.abort(new Error("the host was closed"));
    const closed = new Promise((resolve) => this.#server.close(resolve));
    this.#server.closeAllConnections();
    await closed;
  }
}
