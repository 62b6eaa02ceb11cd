import { refuseFirstReleaseLauncher } from "./core/extension/first-release.js";

export { type BashArguments, bash } from "./api/bash.js";
export { Channel } from "./api/channel.js";
export { ChatChannel } from "./api/chat-channel.js";
export { type DeclaredError, declareError } from "./api/declare-error.js";
export type { LooseArguments } from "./api/introspected.js";
export { dataDir, onStart, onStop } from "./api/lifecycle.js";
export { program } from "./api/program.js";
export { Provider, type ProviderContext } from "./api/provider.js";
export { type Tool, tool } from "./api/tool.js";
export { type Tools, type Toolset, toolset } from "./api/toolset.js";
export { type User, type UserOptions, user } from "./api/user.js";
export type {
  Callable,
  Integer,
  Middleware,
  ToolCall,
  ToolContext,
  ToolRun,
  ToolSurface,
} from "./core/call/types.js";
export { type Log, log } from "./core/extension/log.js";
export type { Caller } from "./core/protocol/caller.js";
export { GolemError, SendError, ToolError, type ToolErrorKind, UnsupportedFormat } from "./core/protocol/errors.js";
export type {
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
export { type McpTools, mcp } from "./features/mcp/client/mcp.js";
export type { McpServers } from "./features/mcp/config.js";
export { type OpenApiTools, openapi } from "./features/openapi/openapi.js";
export type { ProgramResult } from "./features/programs/execute.js";
export { Client } from "./host/client/client.js";
export { type DiscoveredTool, discoverTools } from "./host/remote/discover.js";
export { remoteTool } from "./host/remote/remote-tool.js";

refuseFirstReleaseLauncher();
