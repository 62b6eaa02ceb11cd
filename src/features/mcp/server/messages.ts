import { randomUUID } from "node:crypto";
import type { CallToolRequestParams } from "@modelcontextprotocol/server";
import { jsonOf, parseArguments, parseWithDigits } from "../../../core/protocol/digits.js";
import { isObject, type JsonObject, nestsTooDeeply, quoteLongNumbers } from "../../../core/protocol/json.js";

/**
 * Where in `_meta` a call carries the text of its arguments past the library, which would round their numbers. The key is
 * random, so that a client cannot give one set of arguments to whatever checks its calls, and another to the tool.
 */
const ARGUMENTS_TEXT = `golem-agent-sdk/arguments-${randomUUID()}`;

/** A client's message, or its batch of them, as the library is to read it. */
export function keepingDigits(text: string): string {
  const parsed = quoteLongNumbers(text) === text || nestsTooDeeply(text) ? undefined : parseWithDigits(text);
  if (parsed === undefined) return text;
  for (const message of [parsed].flat()) {
    if (!isObject(message) || message.method !== "tools/call" || !isObject(message.params)) continue;
    const { params } = message;
    params._meta = { ...(params._meta as JsonObject), [ARGUMENTS_TEXT]: jsonOf(params.arguments) };
  }
  return jsonOf(parsed);
}

export function argumentsOf({ arguments: args, _meta }: CallToolRequestParams): unknown {
  const text = _meta?.[ARGUMENTS_TEXT];
  return typeof text === "string" ? parseArguments(text) : args;
}
