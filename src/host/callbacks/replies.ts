import type { Secrets } from "../../core/extension/secrets/secrets.js";
import { isObject, type JsonObject } from "../../core/protocol/json.js";
import type { MessageToolCall, Reply } from "../../core/protocol/wire.js";
import { preview } from "../../core/schema/explain.js";

const LARGEST_FLOAT32 = 3.4028234663852886e38;

/** The host would fail to decode such a reply, with a message that names no cause, or would store nonsense. */
export class MalformedReply extends Error {
  constructor(method: string, problem: string) {
    super(`the provider's ${method} gave a malformed reply: ${problem}`);
  }
}

/**
 * The reply as the wire has it: known fields only, and no empty ones. Its text loses its secrets. Its calls do not, since
 * a tool would then run on other arguments than the model gave.
 */
export function checkedReply(secrets: Secrets, reply: unknown): Reply {
  const refuse = (field: string, needs: string, value: unknown): never => {
    throw new MalformedReply("chat", `${field} must be ${needs}, got ${preview(value)}`);
  };
  const isMessage = isObject(reply) && ["role", "content", "tool_calls"].some((key) => key in reply);
  if (!isMessage) return refuse("it", 'a message such as { role: "assistant", content: "…" }', reply);
  const { role = "assistant", content = null, tool_calls = null } = reply;
  if (role !== "assistant") refuse("role", '"assistant"', role);
  if (content !== null && typeof content !== "string") refuse("content", "a string", content);
  if (tool_calls !== null && !Array.isArray(tool_calls)) refuse("tool_calls", "a list", tool_calls);

  const calls = Array.from((tool_calls ?? []) as unknown[], (call, index): MessageToolCall => {
    const place = `tool_calls[${index}]`;
    const { id, type = "function", function: target } = isObject(call) ? call : refuse(place, "an object", call);
    const { name, arguments: args }: JsonObject = isObject(target)
      ? target
      : refuse(`${place}.function`, "an object", target);
    if (type !== "function") refuse(`${place}.type`, '"function"', type);
    if (typeof id !== "string" || !id) return refuse(`${place}.id`, "a string that is not empty", id);
    if (typeof name !== "string" || !name) return refuse(`${place}.function.name`, "a string that is not empty", name);
    if (typeof args !== "string") return refuse(`${place}.function.arguments`, "JSON text (use JSON.stringify)", args);
    return { id, type: "function", function: { name, arguments: args } };
  });
  return {
    role: "assistant",
    ...(content ? { content: secrets.redactData(content as string) } : {}),
    ...(calls.length > 0 ? { tool_calls: calls } : {}),
  };
}

export function checkedVectors(vectors: unknown, count: number): number[][] {
  const refuse = (problem: string): never => {
    throw new MalformedReply("embed", problem);
  };
  if (!Array.isArray(vectors)) return refuse(`it must be a list of vectors, got ${preview(vectors)}`);
  if (vectors.length !== count) refuse(`it has ${vectors.length} vectors for ${count} texts`);
  return Array.from(vectors, (vector: unknown, row) => {
    if (!Array.isArray(vector) && !ArrayBuffer.isView(vector))
      refuse(`vector ${row} must be a list of numbers, got ${preview(vector)}`);
    const numbers = Array.isArray(vector) ? vector : plainArray(vector as Float32Array);
    if (numbers.length === 0) refuse(`vector ${row} is empty`);
    if (numbers.length !== vectors[0].length)
      refuse(`vector ${row} has ${numbers.length} numbers, but vector 0 has ${vectors[0].length}`);
    const column = firstUnfit(numbers);
    if (column !== -1)
      refuse(`vector ${row} has ${preview(numbers[column])} at ${column}, which is no finite 32-bit number`);
    return numbers;
  });
}

// These two run over millions of numbers, where a plain loop is several times faster than a callback or an iterator.

function firstUnfit(numbers: unknown[]): number {
  for (let index = 0; index < numbers.length; index++) {
    const value = numbers[index];
    if (typeof value !== "number" || !(Math.abs(value) <= LARGEST_FLOAT32)) return index;
  }
  return -1;
}

function plainArray(typed: Float32Array): number[] {
  const numbers: number[] = [];
  for (let index = 0; index < typed.length; index++) numbers.push(typed[index] as number);
  return numbers;
}
