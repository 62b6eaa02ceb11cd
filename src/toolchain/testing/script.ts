import { currentExtension } from "../../api/ambient.js";
import type { Message, Reply, ToolDef } from "../../core/protocol/wire.js";
import type { Awaitable } from "../../core/util/waiting.js";
import type { Model } from "../embedded-host/agent.js";
import type { Answerer } from "../embedded-host/asks.js";
import { toolCall } from "../embedded-host/builtin-model.js";
import type { ModelRequest } from "./model-requests.js";

type ScriptedCall = { call: string; args?: unknown };
type PlainStep = string | ScriptedCall | ScriptedCall[] | Error;

/** One reply of a scripted model: text, a tool call, several calls, a failure, or a function that gives one of them. */
export type ScriptStep = PlainStep | ((messages: Message[], tools: ToolDef[]) => Awaitable<PlainStep>);

/** Uses up `steps` from the front, and fails the turn when there is none. */
export function scriptedModel(steps: ScriptStep[]): Model {
  return async (messages, tools): Promise<Reply> => {
    const next = steps.shift();
    if (next === undefined)
      throw new Error("the scripted model has no reply left. Give host.script() one for each round.");
    const step = typeof next === "function" ? await next(messages, tools) : next;
    if (step instanceof Error) throw step;
    if (typeof step === "string") return { content: step };
    return { tool_calls: [step].flat().map(({ call, args }) => toolCall(call, args)) };
  };
}

/** The same for `model.ask`. `scripter` is how the test gives more steps. */
export function scriptedAnswers(steps: ScriptStep[], scripter: string): Answerer {
  return async (messages, signal) => {
    if (steps.length === 0) throw new Error(`the script has no reply left. Give ${scripter} one for each model.ask().`);
    const { content } = await scriptedModel(steps)(messages, [], signal);
    if (typeof content === "string") return content;
    throw new Error(`${scripter} gave model.ask() a tool call. Give it text, which for a schema is JSON.`);
  };
}

/**
 * Sets the answers of `model.ask` in the test's own process, in place of any that are left. An answer is text (JSON text
 * for a `schema`), an `Error`, or a function of the messages. It gives a list, to which each request is added.
 * @example
 * import { model } from "golem-agent-sdk";
 *
 * const requests = scriptModel("Friday.");
 * await model.ask("When is the meeting?"); // "Friday."
 */
export function scriptModel(...steps: ScriptStep[]): ModelRequest[] {
  const requests: ModelRequest[] = [];
  const answer = scriptedAnswers(steps, "scriptModel()");
  currentExtension().localModel = async ({ messages }, signal) => {
    requests.push({ messages, tools: [] });
    return { text: await answer(messages, signal) };
  };
  return requests;
}
