import { refuseFirstReleaseLauncher } from "./runtime/extension/first-release.js";

export { type BashArguments, bash } from "./runtime/api/bash.js";
export { Channel } from "./runtime/api/channel.js";
export { ChatChannel } from "./runtime/api/chat-channel.js";
export { type DeclaredError, declareError } from "./runtime/api/declare-error.js";
export type { LooseArguments } from "./runtime/api/introspected.js";
export { dataDir, onStart, onStop } from "./runtime/api/lifecycle.js";
export { program } from "./runtime/api/program.js";
export { Provider, type ProviderContext } from "./runtime/api/provider.js";
export { type Tool, tool } from "./runtime/api/tool.js";
export { type Tools, type Toolset, toolset } from "./runtime/api/toolset.js";
export { type User, type UserOptions, user } from "./runtime/api/user.js";
export type {
  Callable,
  Integer,
  Middleware,
  ToolCall,
  ToolContext,
  ToolRun,
  ToolSurface,
} from "./runtime/call/types.js";
export type { Incoming, IncomingFile, SendOptions } from "./runtime/chat/types.js";
export { Client } from "./runtime/client/client.js";
export { type Log, log } from "./runtime/extension/log.js";
export type { McpServers } from "./runtime/manifest/mcp-servers.js";
export type { ProgramResult } from "./runtime/programs/execute.js";
export type { Caller } from "./runtime/protocol/caller.js";
export { GolemError, SendError, ToolError, type ToolErrorKind, UnsupportedFormat } from "./runtime/protocol/errors.js";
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
} from "./runtime/protocol/wire.js";
export { type McpTools, mcp } from "./runtime/sources/mcp/mcp.js";
export { type OpenApiTools, openapi } from "./runtime/sources/openapi/openapi.js";
export { type DiscoveredTool, discoverTools } from "./runtime/transport/remote/discover.js";
export { remoteTool } from "./runtime/transport/remote/remote-tool.js";

refuseFirstReleaseLauncher();
