import { shared } from "./core/extension/shared.js";

export { type Agent, agent, type WakeOptions } from "./api/agent.js";
export { type BashArguments, bash } from "./api/bash.js";
export { Channel } from "./api/channel.js";
export { ChatChannel } from "./api/chat-channel.js";
export { type DeclaredError, declareError } from "./api/declare-error.js";
export type { LooseArguments } from "./api/introspected.js";
export { dataDir, onStart, onStop } from "./api/lifecycle.js";
export { type Log, log } from "./api/log.js";
export { type McpTools, mcp } from "./api/mcp.js";
export { type AskOptions, type Model, model } from "./api/model.js";
export { oauth } from "./api/oauth.js";
export { type OpenApiTools, openapi } from "./api/openapi.js";
export { program } from "./api/program.js";
export { Provider, type ProviderContext } from "./api/provider.js";
export { type DiscoveredTool, discoverTools, remoteTool } from "./api/remote.js";
export { schedule } from "./api/schedule.js";
export { type Tool, tool } from "./api/tool.js";
export { type Tools, type Toolset, toolset } from "./api/toolset.js";
export { type User, type UserOptions, user } from "./api/user.js";
export type {
  Callable,
  CallOptions,
  Collected,
  Integer,
  Middleware,
  Permission,
  Streams,
  ToolCall,
  ToolContext,
  ToolOptions,
  ToolRun,
  ToolSurface,
} from "./core/call/types.js";
export type { ToolsetOptions } from "./core/catalog/catalog.js";
export { GolemError, SendError, ToolError, type ToolErrorKind, UnsupportedFormat } from "./core/protocol/errors.js";
export type {
  Caller,
  Conversation,
  ConversationSummary,
  JsonSchema,
  JsonSchemaFormat,
  Message,
  MessageToolCall,
  Registration,
  Reply,
  ToolDef,
  TurnEvent,
} from "./core/protocol/wire.js";
export type { Incoming, IncomingFile, SendOptions } from "./features/chat/types.js";
export type { McpServers } from "./features/mcp/config.js";
export type { Account } from "./features/oauth/account.js";
export type { Apis } from "./features/openapi/config.js";
export type { ProgramResult } from "./features/programs/execute.js";
export { Client } from "./host/client/client.js";

// A copy that cannot work with the others says so as it is imported, and not in the middle of a call.
shared();
