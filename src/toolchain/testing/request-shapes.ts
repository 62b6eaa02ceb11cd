import { byName } from "../../core/protocol/names.js";
import type { JsonSchema, JsonSchemaFormat, Message, MessageToolCall, ToolDef } from "../../core/protocol/wire.js";

/** Something that the host sends, and that a plain greeting does not show. */
export interface Shape {
  name: string;
  system?: string;
  messages: Message[];
  tools: ToolDef[];
}

const object = (properties: JsonSchema, more: JsonSchema = {}): JsonSchema => ({ type: "object", properties, ...more });
const user = (content: string): Message => ({ role: "user", content });
const assistant = (content: string): Message => ({ role: "assistant", content });

/** A round in which the model calls `clock` once for each id, and gets these results. */
function round(content: string, results: Record<string, string>): Message[] {
  const call = (id: string): MessageToolCall => ({
    id,
    type: "function",
    function: { name: "clock", arguments: "{}" },
  });
  return [
    { role: "assistant", content, tool_calls: Object.keys(results).map(call) },
    ...Object.entries(results).map(([id, result]): Message => ({ role: "tool", content: result, tool_call_id: id })),
  ];
}

const CLOCK: ToolDef = { name: "clock", description: "The current time.", parameters: object({}) };

/** The schemas of other extensions' tools reach a provider as their authors wrote them. */
const AWKWARD_TOOLS: ToolDef[] = [
  {
    name: "fetch_page",
    description: "Fetch a web page.",
    parameters: object(
      {
        url: { type: "string", format: "uri", pattern: "^https://" },
        port: { type: ["string", "null"], pattern: "^\\d+$" },
        headers: { type: "object", additionalProperties: { type: "string" } },
        body: { type: "string", maxLength: 100_000 },
        version: { enum: [1, 2, "auto"], default: "auto" },
        timeout: { type: "number", exclusiveMinimum: 0 },
      },
      { $schema: "http://json-schema.org/draft-07/schema#", required: ["url"], additionalProperties: false },
    ),
  },
  {
    name: "outline",
    description: "Save an outline.",
    parameters: object(
      { top: { $ref: "#/$defs/Heading" }, labels: { type: "array" }, extra: {} },
      {
        $defs: {
          Heading: object({ title: { type: "string" }, below: { type: "array", items: { $ref: "#/$defs/Heading" } } }),
        },
      },
    ),
  },
  {
    name: "place",
    description: "Find a place.",
    parameters: {
      oneOf: [
        object({ by: { const: "name" }, name: { type: "string" } }, { required: ["by", "name"] }),
        object({ by: { const: "point" }, at: { type: "array", items: [{ type: "number" }, { type: "number" }] } }),
      ],
    },
  },
  { name: "ping", description: "", parameters: { type: "object" } },
];

export const MEMORY: Shape = {
  name: "the memory request, which ends with an assistant message",
  system: 'List the lasting facts about the user in this exchange, as JSON: {"memories": ["…"]}.',
  messages: [user("I live in Lisbon."), assistant("Noted.")],
  tools: [],
};

export const MEMORY_FORMAT: JsonSchemaFormat = {
  name: "memories",
  strict: true,
  schema: object(
    { memories: { type: "array", items: { type: "string" } } },
    { required: ["memories"], additionalProperties: false },
  ),
};

/** In this order the shapes make one conversation. The calls' ids are of the one form that Mistral takes. */
export const TURN_SHAPES: Shape[] = [
  {
    name: "a failed turn in the history",
    messages: [user("Are you there?"), assistant("429 too many requests"), user("Say hello.")],
    tools: [CLOCK],
  },
  {
    name: "an assistant message with no content",
    messages: [assistant(""), user("What time is it?"), ...round("", { clock0001: "09:00" })],
    tools: [CLOCK],
  },
  {
    name: "several tool calls in a round",
    messages: round("I will look twice more.", { clock0002: "09:01", clock0003: "error: the clock has stopped" }),
    tools: [CLOCK],
  },
  { name: "tools with awkward schemas", messages: [], tools: [CLOCK, ...AWKWARD_TOOLS] },
];

export function requestOf(shapes: Shape[]): { messages: Message[]; tools: ToolDef[] } {
  const messages = shapes.flatMap((shape) => shape.messages);
  const opening = messages[0]?.role === "user" ? [] : [user("What time is it?")];
  return {
    messages: [{ role: "system", content: shapes[0]?.system ?? "Answer briefly." }, ...opening, ...messages],
    tools: [...new Set(shapes.flatMap((shape) => shape.tools))].sort(byName),
  };
}
