/** A JSON Schema object. */
export type JsonSchema = { [keyword: string]: unknown };

/** A model's request to run one tool. */
export interface MessageToolCall {
  id: string;
  type: "function";
  /** `arguments` is JSON text. */
  function: { name: string; arguments: string };
}

/**
 * One message of a conversation, which an OpenAI-style client takes as it is. `content` is always present on a message
 * that a provider receives; it may be empty.
 */
export type Message =
  | { role: "system" | "user"; content: string; tool_calls?: never; tool_call_id?: never }
  | { role: "assistant"; content: string; tool_calls?: MessageToolCall[]; tool_call_id?: never }
  | { role: "tool"; content: string; tool_calls?: never; tool_call_id: string };

/** What `chat` returns: text, tool calls or both. */
export interface Reply {
  role?: Message["role"];
  content?: string | null;
  tool_calls?: MessageToolCall[] | null;
}

/** A tool as the model sees it. */
export interface ToolDef {
  name: string;
  description: string;
  parameters: JsonSchema;
}

/** The shape that `chatStructured` must answer in. */
export interface JsonSchemaFormat {
  name: string;
  strict: boolean;
  schema: JsonSchema;
}

export interface ProviderDef {
  id: string;
  chat?: boolean;
  structured?: boolean;
  embed?: boolean;
}

/** What an extension offers. */
export interface Capabilities {
  providers?: ProviderDef[];
  tools?: (Omit<ToolDef, "description"> & { description?: string })[];
  channels?: { id: string }[];
}

/** An extension as the host knows it. */
export interface Registration extends Capabilities {
  name: string;
  callback_url: string;
}

/** One event of a turn: a `log` after each tool call, then `done`. */
export type TurnEvent =
  { type: "log"; line: string; name: string; args: string; result: string } | { type: "done"; text: string };

/** A conversation without its messages. */
export interface ConversationSummary {
  id: string;
  channel: string;
  title: string;
  updated_at: string;
}

/** A conversation with its messages. */
export interface Conversation extends ConversationSummary {
  messages: Message[];
}

/** The host asks that an empty list be left out. */
export function withoutEmptyLists({ providers, tools, channels }: Capabilities): Capabilities {
  return {
    ...(providers?.length ? { providers } : {}),
    ...(tools?.length ? { tools } : {}),
    ...(channels?.length ? { channels } : {}),
  };
}
