import { randomUUID } from "node:crypto";
import { attachedFilesIn, withoutAttachedFiles } from "../../core/call/results/parts.js";
import { jsonOf, parseWithDigits } from "../../core/protocol/digits.js";
import { isObject } from "../../core/protocol/json.js";
import { eventIn, withoutNotes } from "../../core/protocol/wake.js";
import type { Message, MessageToolCall, Reply, ToolDef } from "../../core/protocol/wire.js";
import { didYouMean } from "../../core/util/nearest.js";
import { argumentsFromWords, splitWords } from "./key-values.js";

const NAME_SEARCHED = 200;
const HOW_TO = 'Type `name value`, `name key=value` or `name {"key": "value"}` to call a tool.';

/**
 * Takes the place of a model: calls the tool that a message names, and replies with the result. The path of an attached
 * file is one more value. It repeats events.
 */
export function builtinModel(messages: Message[], tools: ToolDef[]): Reply {
  const last = messages.at(-1);
  if (last?.role === "tool") return { content: last.content };
  const text = withoutNotes(last?.content ?? "").trim();
  // The last paragraph tells a model how to reply.
  if (eventIn(text)) return { content: text.slice(0, text.lastIndexOf("\n\n")) };
  const { name, rest } = splitName(withoutAttachedFiles(text), tools);
  const tool = tools.find((candidate) => candidate.name === name);
  if (!tool) {
    const names = tools.map((candidate) => candidate.name);
    const choice = names.length > 0 ? `The tools are: ${names.join(", ")}.` : "There are no tools yet.";
    return { content: `This built-in provider is not a language model. ${HOW_TO} ${choice}${didYouMean(name, names)}` };
  }
  try {
    const args = rest.startsWith("{")
      ? parseWithDigits(rest)
      : argumentsFromWords([...splitWords(rest), ...attachedFilesIn(text)], tool.parameters);
    if (!isObject(args)) throw new Error("The arguments are not valid JSON.");
    return { tool_calls: [toolCall(name, args)] };
  } catch (error) {
    return { content: `${(error as Error).message} ${HOW_TO}` };
  }
}

/** The leading words name the tool, as for `golem call`, so `stock show 7` calls `stock_show`. */
function splitName(text: string, tools: ToolDef[]): { name: string; rest: string } {
  const words = [...text.slice(0, NAME_SEARCHED).matchAll(/\s*([^\s{]+)/gy)];
  const readings = words.map((word, last) => ({
    name: words
      .slice(0, last + 1)
      .map((one) => one[1])
      .join("_"),
    rest: text.slice(word.index + word[0].length).trim(),
  }));
  return (
    readings.findLast(({ name }) => tools.some((tool) => tool.name === name)) ?? readings[0] ?? { name: "", rest: text }
  );
}

export function toolCall(name: string, args: unknown = {}): MessageToolCall {
  return {
    id: `call_${randomUUID().slice(0, 8)}`,
    type: "function",
    function: { name, arguments: jsonOf(args) },
  };
}
