import type { Message, Reply, ToolDef } from "../../core/protocol/wire.js";
import type { Awaitable } from "../../core/util/waiting.js";
import type { Model } from "../embedded-host/agent.js";
import { toolCall } from "../embedded-host/builtin-model.js";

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
