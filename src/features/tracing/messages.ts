import type { Extension } from "../../core/extension/extension.js";
import { isObject, type JsonObject, parseJson } from "../../core/protocol/json.js";
import { SPAN_CONTENT_LENGTH } from "../../core/protocol/limits.js";
import { shownText, shownValue } from "./content.js";

/** So that one long result leaves room for the messages around it. */
const PART_LENGTH = SPAN_CONTENT_LENGTH / 4;

/** A conversation in the conventions' form. The oldest messages make way, so that it stays JSON that a viewer can show. */
export function inputMessages(extension: Extension, messages: unknown): string | undefined {
  const kept: JsonObject[] = [];
  let room = SPAN_CONTENT_LENGTH - 1;
  for (const message of objectsIn(messages).reverse()) {
    const shown = { role: message.role, parts: partsOf(extension, message) };
    room -= JSON.stringify(shown).length + 1;
    if (room < 0 && kept.length > 0) break;
    kept.push(shown);
  }
  return shownValue(extension, kept.reverse());
}

export function outputMessages(extension: Extension, reply: JsonObject): string | undefined {
  const parts = partsOf(extension, "data" in reply ? { content: JSON.stringify(reply.data) } : reply);
  return shownValue(extension, [{ role: "assistant", parts, finish_reason: reply.tool_calls ? "tool_call" : "stop" }]);
}

export function toolDefinitions(extension: Extension, tools: unknown): string | undefined {
  const whole = objectsIn(tools).map(({ name, description, parameters }) => ({
    ...{ type: "function", name },
    ...{ description, parameters },
  }));
  if (whole.length === 0) return undefined;
  const fits = JSON.stringify(whole).length <= SPAN_CONTENT_LENGTH;
  return shownValue(extension, fits ? whole : whole.map(({ type, name }) => ({ type, name })));
}

function partsOf(extension: Extension, { role, content, tool_calls, tool_call_id }: JsonObject): JsonObject[] {
  const text = textIn(extension, content);
  if (role === "tool") return [{ type: "tool_call_response", id: tool_call_id, response: text }];
  const calls = objectsIn(tool_calls).map(({ id, function: target }) => {
    const { name, arguments: given }: JsonObject = isObject(target) ? target : {};
    const args = textIn(extension, given);
    return { type: "tool_call", id, name, arguments: parseJson(args) ?? args };
  });
  return text ? [{ type: "text", content: text }, ...calls] : calls;
}

function textIn(extension: Extension, value: unknown): string {
  return typeof value === "string" ? shownText(extension, value, PART_LENGTH) : "";
}

/** The request has not been checked yet. */
function objectsIn(list: unknown): JsonObject[] {
  return Array.isArray(list) ? list.filter(isObject) : [];
}
