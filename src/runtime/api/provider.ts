import type { Awaitable } from "../call/types.js";
import type { JsonSchemaFormat, Message, Reply, ToolDef } from "../protocol/wire.js";

export interface ProviderContext {
  /** Aborts when the host closes the connection, and at shutdown. */
  readonly signal: AbortSignal;
}

/** A model back end. Implement at least one method; only those are advertised. It is constructed with no arguments. */
export abstract class Provider {
  /** One round of chat. `tools` is empty when there are none. */
  chat?(model: string, messages: Message[], tools: ToolDef[], context: ProviderContext): Awaitable<Reply>;

  /** A value that fits the schema. Throw `UnsupportedFormat` to make the host fall back to `chat`. */
  chatStructured?(model: string, messages: Message[], schema: JsonSchemaFormat, context: ProviderContext): unknown;

  /** One vector for each text, in order. A vector may be a typed array. */
  embed?(model: string, texts: string[], context: ProviderContext): Awaitable<readonly ArrayLike<number>[]>;
}
