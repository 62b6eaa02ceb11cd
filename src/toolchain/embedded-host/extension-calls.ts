import { Cancellation } from "../../core/call/cancellation.js";
import { GolemError, ToolError } from "../../core/protocol/errors.js";
import { isObject, type JsonObject, parseJson } from "../../core/protocol/json.js";
import { HOST_BODY_BYTES } from "../../core/protocol/limits.js";
import type { ProviderNotes } from "../../core/protocol/model.js";
import type { JsonSchemaFormat, Message, Reply, ToolDef } from "../../core/protocol/wire.js";
import { setTimeLimit } from "../../core/util/time-limit.js";
import { seconds } from "../../core/util/waiting.js";
import { isLostConnection, postToExtension } from "../../host/client/post.js";
import { audioOnTheWire } from "../../host/providers/transcribe.js";
import { toolUrl } from "../../host/remote/directory.js";
import { type HostCall, headersOf } from "./events.js";
import { type Offers, offersProvider, offersTool, type Registrations } from "./registrations.js";

interface Abortable {
  signal?: AbortSignal;
}

/** A provider in a running extension, which is called over HTTP as the host calls it. */
export interface RemoteProvider {
  /** Asks for the model's next reply. */
  chat(model: string, messages: Message[], tools?: ToolDef[], options?: Abortable): Promise<Message>;
  /** Asks for a value that fits the schema. */
  chatStructured(model: string, messages: Message[], schema: JsonSchemaFormat, options?: Abortable): Promise<unknown>;
  /** Asks for one vector for each text. */
  embed(model: string, texts: string[], options?: Abortable): Promise<number[][]>;
  /** Asks for the words of a recording, as a chat channel does. With no `model`, the provider's setting names one. */
  transcribe(model: string, audio: File, options?: Abortable): Promise<string>;
}

/** The host's side of the routes on an extension. The address is looked up at each call, since a reload changes it. */
export class ExtensionCalls {
  /** What a provider has said of a request, by the request's messages. Providers are asked only once this is set. */
  notes: WeakMap<Message[], ProviderNotes> | undefined;
  readonly #registrations: Registrations;
  readonly #token: string;
  readonly #timeout: number;

  constructor(registrations: Registrations, token: string, timeout: number) {
    this.#registrations = registrations;
    this.#token = token;
    this.#timeout = timeout;
  }

  /** Runs a call under the host's time limit, which covers the answer's body too. */
  async limited<Value>(
    signal: AbortSignal | undefined,
    call: (cancellation: Cancellation) => Promise<Value>,
  ): Promise<Value> {
    const cancellation = new Cancellation();
    const stopFollowing = cancellation.follow(signal);
    const late = (): ToolError =>
      new ToolError(`the host ended the call after ${seconds(this.#timeout)}`, { kind: "timeout" });
    const timer = setTimeLimit(() => cancellation.cancel(late()), this.#timeout);
    try {
      return await call(cancellation);
    } catch (error) {
      throw cancellation.reason?.kind === "timeout" ? new GolemError(cancellation.reason.message) : error;
    } finally {
      clearTimeout(timer);
      stopFollowing();
    }
  }

  /** `undefined` when no extension has the tool. */
  async tool(call: HostCall): Promise<string | undefined> {
    const { name, args } = call;
    const json = await this.#reach(offersTool(name), (url) => {
      if (args.trim() && parseJson(args) === undefined) throw new GolemError("the arguments are not valid JSON");
      const options = { token: this.#token, limit: HOST_BODY_BYTES, headers: headersOf(call) };
      return this.limited(call.signal, ({ signal }) =>
        postToExtension(toolUrl(url, name), args.trim() || "{}", { ...options, signal }),
      );
    });
    if (!json) return undefined;
    const { result } = json;
    if (typeof result !== "string") throw new GolemError("the tool's result is not a string");
    return result;
  }

  takerOfNotes(messages: Message[]): ((notes: ProviderNotes) => void) | undefined {
    return this.notes && ((notes) => this.notes?.set(messages, notes));
  }

  provider(id: string): RemoteProvider {
    const post = async (
      route: string,
      body: object,
      { signal }: Abortable = {},
      messages?: Message[],
    ): Promise<JsonObject> => {
      const options = { token: this.#token, onNotes: messages && this.takerOfNotes(messages) };
      const json = await this.#reach(offersProvider(id), (url) =>
        this.limited(signal, (limit) =>
          postToExtension(`${url}/v1/${route}`, JSON.stringify(body), { ...options, signal: limit.signal }),
        ),
      ).catch((error) => Promise.reject(signal?.aborted ? signal.reason : error));
      if (!json) throw new GolemError(`no running extension has the provider "${id}"`);
      return json;
    };
    return {
      async chat(model, messages, tools = [], options) {
        return readMessage(await post("chat", chatBody(model, messages, tools), options, messages));
      },
      async chatStructured(model, messages, schema, options) {
        return (await post("chat/structured", { model, messages: messages.map(onTheWire), schema }, options)).data;
      },
      async embed(model, texts, options) {
        return (await post("embed", { model, texts }, options)).vectors as number[][];
      },
      async transcribe(model, audio, options) {
        return (await post("transcribe", { model, audio: await audioOnTheWire(audio) }, options)).text as string;
      },
    };
  }

  /** `undefined` when no extension offers it. Throws how the one that did has ended. */
  async #reach(offers: Offers, post: (url: string) => Promise<JsonObject>): Promise<JsonObject | undefined> {
    const explain = async (isExpected: boolean): Promise<void> => {
      const ending = await this.#registrations.endingOf(offers, { isExpected });
      if (ending) throw new GolemError(ending);
    };
    const owner = await this.#registrations.owner(offers);
    if (!owner) return explain(false).then(() => undefined);
    try {
      return await post(owner.callback_url);
    } catch (error) {
      if (isLostConnection(error)) await explain(true);
      throw error;
    }
  }
}

export function chatBody(model: string, messages: Message[], tools: ToolDef[]): object {
  return { model, messages: messages.map(onTheWire), ...(tools.length > 0 ? { tools } : {}) };
}

export function onTheWire({ content, ...message }: Message): Reply {
  return content ? { ...message, content } : message;
}

/** Refuses what Go could not decode. */
function readMessage({ role, content, tool_calls }: JsonObject): Message {
  const calls = tool_calls ?? [];
  const isCall = (call: unknown): boolean =>
    isObject(call) && isObject(call.function) && [call.id, call.function.name, call.function.arguments].every(isText);
  if (!isText(role) || !isText(content) || !Array.isArray(calls) || !calls.every(isCall)) {
    throw new GolemError("the provider's reply is not a message");
  }
  return { role: role ?? "", content: content ?? "", ...(calls.length > 0 ? { tool_calls: calls } : {}) } as Message;
}

function isText(value: unknown): boolean {
  return typeof (value ?? "") === "string";
}
