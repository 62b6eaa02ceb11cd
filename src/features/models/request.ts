import { noteLeftOut } from "../../core/extension/activity.js";
import type { Logger } from "../../core/extension/log.js";
import { isObject, parseJson } from "../../core/protocol/json.js";
import type { Message, MessageToolCall, ToolDef } from "../../core/protocol/wire.js";
import { propertiesOf } from "../../core/schema/walk.js";
import { withPortableIds } from "./call-ids.js";
import { type Lowered, lower } from "./schema/lower.js";
import { type ModelTarget, targetOf } from "./schema/targets.js";

const NO_REPLY = "(no reply)";
const GO_ON = "Now do what the system message asks, for the conversation above.";

const warned = new Set<string>();

export function requestForTarget(
  log: Logger,
  { messages, tools = [] }: { messages: Message[]; tools?: ToolDef[] },
  target: ModelTarget,
): { messages: Message[]; tools: ToolDef[] } {
  const { label } = targetOf(target);
  const leftOut: string[] = [];
  const usable = tools.flatMap((tool) => {
    const { schema, refusals } = lowerTool(tool, target);
    // Gemini is sent no schema that has no properties, so what such a schema says goes with the tool.
    const isDropped = target === "gemini" && Object.keys(propertiesOf(schema)).length === 0;
    const description = [tool.description, isDropped && schema.description].filter(Boolean).join(" ");
    if (refusals.length === 0) return [{ ...tool, description, parameters: schema }];
    const why = `because ${label} cannot take it: ${refusals.join("; ")}.`;
    const warning = `the tool ${tool.name} is left out, ${why}`;
    leftOut.push(`It left out the tool ${tool.name}, ${why}`);
    if (!warned.has(warning)) log.warn(warning);
    warned.add(warning);
    return [];
  });
  noteLeftOut("tools", leftOut);
  return { messages: withPortableIds(inTurns(messages)), tools: usable };
}

export function lowerTool({ name, parameters }: Omit<ToolDef, "description">, target: ModelTarget): Lowered {
  const lowered = lower(parameters, target);
  const { toolName } = targetOf(target);
  if (toolName?.test(name) === false) lowered.refusals.push(`its name must match ${toolName.source}`);
  return lowered;
}

/** Before or after it has been mended. */
export function isMemoryRequest(messages: Message[]): boolean {
  const last = messages.at(-1);
  return last?.role === "assistant" || last?.content === GO_ON;
}

export function inTurns(messages: Message[]): Message[] {
  const turns: Message[] = [];
  for (const message of messages) {
    // A turn that died with the host has no reply. Mistral, and chat templates that insist on turns, refuse the gap.
    const isAfterGap = message.role === "user" && ["user", "tool"].includes(turns.at(-1)?.role ?? "");
    if (isAfterGap) turns.push({ role: "assistant", content: NO_REPLY });
    if (message.role !== "system" || message.content.trim()) turns.push(filled(message));
  }
  // The memory request ends so. Servers refuse that, or take it for the start of their own answer.
  const last = turns.at(-1);
  if (last?.role === "assistant" && !last.tool_calls?.length) turns.push({ role: "user", content: GO_ON });
  return turns;
}

/** Anthropic and Gemini refuse a message that says nothing. */
function filled(message: Message): Message {
  const isBlank = !message.content.trim();
  if (message.tool_calls?.length) {
    return { ...message, content: isBlank ? "" : message.content, tool_calls: message.tool_calls.map(readable) };
  }
  if (!isBlank || message.role === "tool") return message;
  return { role: message.role, content: message.role === "user" ? "(empty)" : NO_REPLY };
}

/** The host keeps broken arguments as the model wrote them, and a server that parses them fails every later turn. */
function readable(call: MessageToolCall): MessageToolCall {
  if (isObject(parseJson(call.function.arguments))) return call;
  return { ...call, function: { ...call.function, arguments: "{}" } };
}
