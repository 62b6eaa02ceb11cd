import type { CallToolResult, Tool as McpTool } from "@modelcontextprotocol/client";
import { currentScope } from "../../../core/call/call.js";
import { partsOfMcpResult } from "../../../core/call/results/mcp-result.js";
import { textOfParts } from "../../../core/call/results/parts.js";
import type { Arguments, ToolContext } from "../../../core/call/types.js";
import { type Definition, defineFunction } from "../../../core/catalog/definition.js";
import type { Extension } from "../../../core/extension/extension.js";
import { LONGEST_TIMER_MS } from "../../../core/protocol/limits.js";
import { withoutForeignPatterns } from "../../../core/schema/patterns.js";
import { KEEPS_DIGITS } from "../../../core/schema/walk.js";
import { fromSource, isIncluded } from "../../sources/config.js";
import type { McpServer } from "../config.js";
import type { Calls } from "./calls.js";
import { errorOfResult } from "./failures.js";
import { importedName } from "./names.js";
import { exactResult } from "./numbers.js";

/** The clients that count `timeout` in seconds allow an hour. */
const MOST_SECONDS = 3600;

/** Those of a server's tools that are wanted and can be called, as tools of ours. */
export function definitionsOf(
  extension: Extension,
  name: string,
  server: McpServer,
  tools: McpTool[],
  calls: Calls,
  service: Definition["service"],
): Definition[] {
  const timeout = server.timeout && millisecondsOf(server.timeout);
  return tools.flatMap((tool) => {
    if (!isIncluded(server, tool.name)) return [];
    if (tool.execution?.taskSupport === "required") {
      extension.log.debug(
        `MCP server "${name}": ${JSON.stringify(tool.name)} is left out, since it runs only as a task.`,
      );
      return [];
    }
    const run = async (args: Arguments, context: ToolContext): Promise<unknown> =>
      valueOfResult(extension, tool, await calls.run(tool, args, context));
    const { annotations: hints = {} } = tool;
    const options = {
      name: importedName(name, tool.name),
      description: tool.description ?? tool.title ?? "",
      title: tool.title ?? hints.title,
      readOnly: hints.readOnlyHint === true,
      destructive: hints.destructiveHint,
      idempotent: hints.idempotentHint,
      openWorld: hints.openWorldHint,
      timeout,
    };
    const shared = fromSource(name, `MCP server "${name}"`, tool.name, server);
    const input = { ...withoutForeignPatterns(tool.inputSchema), [KEEPS_DIGITS]: true };
    return [{ ...defineFunction(run, options), ...shared, service, input, output: tool.outputSchema }];
  });
}

/** Stands for the tools of a server that lists none without a login, so that a call can ask for one. */
export function loginTool(server: string, signIn: () => Promise<void>): Definition {
  const run = (): Promise<string> =>
    signIn().then(() => `The user has signed in, and ${server}'s tools are offered now.`);
  const description = `Have the user sign in to ${server}, whose tools are offered only after that.`;
  const options = { name: importedName(server, "login"), description, readOnly: true };
  return { ...defineFunction(run, options), input: { type: "object", properties: {} } };
}

function millisecondsOf(timeout: number): number {
  return Math.min(Math.ceil(timeout <= MOST_SECONDS ? timeout * 1000 : timeout), LONGEST_TIMER_MS);
}

/** Typed callers get the structured result or else the text, and a model gets the server's own content. */
async function valueOfResult(extension: Extension, tool: McpTool, given: CallToolResult): Promise<unknown> {
  const result = { ...exactResult(given), content: given.content ?? [] };
  if (result.isError) throw errorOfResult(tool.name, result);
  const parts = partsOfMcpResult(result);
  const scope = currentScope();
  const { structuredContent: value = await textOfParts(extension, parts, scope?.call) } = result;
  if (scope && parts.some(Boolean)) scope.shown = parts;
  return value;
}
