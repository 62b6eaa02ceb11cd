import type { Tool } from "@modelcontextprotocol/server";
import { descriptionOf, type ListedTool } from "../../../core/catalog/resolve.js";
import { isPlainObject } from "../../../core/protocol/json.js";
import type { JsonSchema } from "../../../core/protocol/wire.js";
import { outputSchemaOf } from "./output-schema.js";

/** A tool as `tools/list` gives it. */
export function describeTool(tool: ListedTool): Tool {
  const { title, readOnly, destructive, idempotent, openWorld } = tool.hints;
  return {
    name: tool.name,
    title,
    description: descriptionOf(tool),
    inputSchema: inputSchemaOf(tool) as Tool["inputSchema"],
    outputSchema: outputSchemaOf(tool) as Tool["outputSchema"],
    annotations: {
      // Clients of 2025-03-26 look for the title here.
      title,
      readOnlyHint: readOnly,
      destructiveHint: destructive,
      idempotentHint: idempotent,
      openWorldHint: openWorld,
    },
  };
}

/** A model's copy has no `$schema`, but MCP reads a schema in the dialect that its author named. */
function inputSchemaOf({ parameters, options: { input } }: ListedTool): JsonSchema {
  const dialect = isPlainObject(input) ? (input as JsonSchema).$schema : undefined;
  return typeof dialect === "string" ? { $schema: dialect, ...parameters } : parameters;
}
