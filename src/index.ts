import { trackNestedCalls } from "./tools/invocation.js";

export { Client } from "./client/client.js";
export type { McpServers } from "./manifest/mcp-servers.js";
export { type McpTools, mcp } from "./mcp/mcp.js";
export { GolemError, ToolError, type ToolErrorKind, UnsupportedFormat } from "./protocol/errors.js";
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
} from "./protocol/wire.js";
export { type DiscoveredTool, discoverTools } from "./remote/discover.js";
export { remoteTool } from "./remote/remote-tool.js";
export { Channel } from "./runtime/channel.js";
export { Provider, type ProviderContext } from "./runtime/provider.js";
export { type DeclaredError, declareError } from "./tools/declare-error.js";
export type { LooseArguments } from "./tools/introspected.js";
export { bash } from "./tools/programs/bash.js";
export type { ProgramResult } from "./tools/programs/execute.js";
export { program } from "./tools/programs/program.js";
export { type Tool, tool } from "./tools/tool.js";
export { type Tools, type Toolset, toolset } from "./tools/toolset.js";
export type {
  Callable,
  Caller,
  Integer,
  Middleware,
  ToolCall,
  ToolContext,
  ToolRun,
  ToolSurface,
} from "./tools/types.js";

// Only code that imports this module can call a tool from a tool. An extension of plain functions never does.
trackNestedCalls();
