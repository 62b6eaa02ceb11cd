/** A JSON Schema object. */
export type JsonSchema = { [keyword: string]: unknown };

/** A model's request to run one tool. */
export interface MessageToolCall {
  /** The id that the message with the result repeats in `tool_call_id`. */
  id: string;
  /** Always `"function"`. */
  type: "function";
  /** The tool's name, and its arguments as JSON text. */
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
  /** It may be left out, since a reply is always the assistant's. */
  role?: Message["role"];
  /** The text of the reply. */
  content?: string | null;
  /** The tools that the model wants to run. */
  tool_calls?: MessageToolCall[] | null;
}

/** A tool as the model sees it. */
export interface ToolDef {
  /** The name that the model calls it by. */
  name: string;
  /** What the tool does. */
  description: string;
  /** The schema of its arguments. */
  parameters: JsonSchema;
}

/** The shape that `chatStructured` must answer in. */
export interface JsonSchemaFormat {
  /** A name for the schema, which some model APIs require. */
  name: string;
  /** Whether the model must follow the schema exactly. */
  strict: boolean;
  /** The schema of the answer. */
  schema: JsonSchema;
}

/** A provider as the host knows it. */
export interface ProviderDef {
  /** The part before the colon in `provider:model`. */
  id: string;
  /** Whether it has `chat`. */
  chat?: boolean;
  /** Whether it has `chatStructured`. */
  structured?: boolean;
  /** Whether it has `embed`. */
  embed?: boolean;
}

/** What an extension offers. */
export interface Capabilities {
  /** Its model providers. */
  providers?: ProviderDef[];
  /** Its tools, as the model sees them. */
  tools?: (Omit<ToolDef, "description"> & { description?: string })[];
  /** Its channels. */
  channels?: { id: string }[];
}

/** An extension as the host knows it. */
export interface Registration extends Capabilities {
  /** The extension's name. */
  name: string;
  /** The address at which the host calls the extension. */
  callback_url: string;
}

/** One event of a turn: a `log` after each tool call, then `done`. */
export type TurnEvent =
  { type: "log"; line: string; name: string; args: string; result: string } | { type: "done"; text: string };

/** A conversation without its messages. */
export interface ConversationSummary {
  /** The conversation's id, such as `telegram:1001`. */
  id: string;
  /** The id of the channel that it belongs to. */
  channel: string;
  /** Its title. */
  title: string;
  /** When it last changed, as an RFC 3339 time. */
  updated_at: string;
}

/** A conversation with its messages. */
export interface Conversation extends ConversationSummary {
  /** Its messages, oldest first. */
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

/** What a tool says of itself, for MCP clients and for whoever approves a call. */
export interface Hints {
  title?: string;
  /** True only when every call is read-only. */
  readOnly: boolean;
  destructive?: boolean;
  idempotent?: boolean;
  openWorld?: boolean;
}

/** Who made a call, and through which other tools. */
export interface Caller {
  /** Where the first call of the chain came from. */
  readonly origin: "host" | "cli" | "mcp" | "code";
  /** The tools and extensions that the call came through, outermost first. Empty for a direct call. */
  readonly chain: readonly { readonly extension: string; readonly tool?: string }[];
}
