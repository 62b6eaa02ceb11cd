import type { JsonSchemaFormat, Message, Reply, ToolDef } from "../core/protocol/wire.js";
import type { Awaitable } from "../core/util/waiting.js";

/** The last parameter of each method of a `Provider`. */
export interface ProviderContext {
  /** Aborts when the caller has stopped waiting or is about to, and at shutdown. */
  readonly signal: AbortSignal;
}

/**
 * The base class of a provider, which connects Golem to a model. Write at least one of its methods; the host is told
 * only of those that you write. Name your class under `golem.provider` in package.json; it is constructed with no
 * arguments.
 * @example
 * export class Echo extends Provider {
 *   chat(model: string, messages: Message[]): Reply {
 *     return { content: `${model} heard: ${messages.at(-1)?.content}` };
 *   }
 * }
 */
export abstract class Provider {
  /** Gives the model's next reply to a conversation: text, tool calls or both. `tools` may be empty. */
  chat?(model: string, messages: Message[], tools: ToolDef[], context: ProviderContext): Awaitable<Reply>;

  /** Gives a value that fits the schema. Throw `UnsupportedFormat` to make the host use `chat` instead. */
  chatStructured?(model: string, messages: Message[], schema: JsonSchemaFormat, context: ProviderContext): unknown;

  /** Gives one vector for each text, in order. A vector may be a typed array. */
  embed?(model: string, texts: string[], context: ProviderContext): Awaitable<readonly ArrayLike<number>[]>;

  /**
   * Gives the words of a recording, for a chat channel that has received a voice note. `model` is the provider's setting
   * `TRANSCRIPTION_MODEL`, or empty. Throw `UnsupportedFormat` if you cannot transcribe, and another provider is asked.
   */
  transcribe?(model: string, audio: File, context: ProviderContext): Awaitable<string>;
}
