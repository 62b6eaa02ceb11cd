import type { EventEmitter } from "node:events";
import { setImmediate as yieldToEvents } from "node:timers/promises";
import { directCaller } from "../../core/call/caller.js";
import type { Catalog } from "../../core/catalog/catalog.js";
import { parseArguments } from "../../core/protocol/digits.js";
import { byName } from "../../core/protocol/names.js";
import type { Message, Reply, ToolDef } from "../../core/protocol/wire.js";
import { describeThrown } from "../../core/util/thrown.js";
import type { Awaitable } from "../../core/util/waiting.js";
import { type HostCall, type HostEvents, headersOf, type Round } from "./events.js";
import type { ExtensionCalls } from "./extension-calls.js";
import type { Registrations } from "./registrations.js";
import type { Turn } from "./turn.js";

export type Model = (messages: Message[], tools: ToolDef[], signal: AbortSignal) => Awaitable<Reply>;

/** What the agent works with. */
export interface AgentContext {
  model: Model;
  events: EventEmitter<HostEvents>;
  registrations: Registrations;
  calls: ExtensionCalls;
  /** Tools in this process. Of two with one name, the earlier set's is used, and any of them before an extension's. */
  localTools(): Catalog[];
  signal: AbortSignal;
}

export const SYSTEM: Message = {
  role: "system",
  content: "You are Golem, a personal agent. Use the tools when they help.",
};

/** The real host's loop: ask the model, run its tool calls in order, and ask again until it makes none. */
export async function answerTurn(
  agent: AgentContext,
  turn: Turn,
  messages: Message[],
  save: () => void,
): Promise<string> {
  messages.push({ role: "user", content: turn.record.text });
  for (;;) {
    save();
    // A model and tools that are all in this process would otherwise never let a signal or a socket be served.
    await yieldToEvents();
    agent.signal.throwIfAborted();
    const { content, tool_calls } = await askModel(agent, {
      turn,
      messages: [SYSTEM, ...messages],
      tools: liveTools(agent),
    });
    messages.push({ role: "assistant", content: content ?? "", ...(tool_calls?.length ? { tool_calls } : {}) });
    if (!tool_calls?.length) return content ?? "";
    for (const { id, function: call } of tool_calls) {
      const { isTask } = (await turn.options.beforeCall?.()) ?? {};
      const startedAt = performance.now();
      const args = call.arguments ?? "";
      const result = await runTool(agent, call.name, args, turn, isTask);
      messages.push({ role: "tool", content: result, tool_call_id: id });
      turn.log({ name: call.name, args, result, milliseconds: performance.now() - startedAt });
    }
  }
}

async function askModel({ model, events, signal }: AgentContext, round: Round): Promise<Reply> {
  events.emit("model-asked", round);
  try {
    const reply = await model(round.messages, round.tools, signal);
    events.emit("model-answered", round, { reply });
    return reply;
  } catch (error) {
    events.emit("model-answered", round, { error: describeThrown(error) });
    throw error;
  }
}

let lastCall = 0;

/** The text that the model gets, whatever happens. */
export async function runTool(
  agent: AgentContext,
  name: string,
  args: string,
  turn?: Turn,
  isTask?: boolean,
): Promise<string> {
  const call = { id: `host.${++lastCall}`, turn, name, args, isTask, signal: agent.signal };
  agent.events.emit("tool-called", call);
  const { text, hasFailed } = await reachTool(agent, call).then(
    (result) => ({ text: result ?? `unknown tool: ${name}`, hasFailed: result === undefined }),
    (error) => ({ text: `error: ${describeThrown(error)}`, hasFailed: true }),
  );
  agent.events.emit("tool-answered", call, text, hasFailed);
  return text;
}

/** `undefined` when there is no such tool. */
async function reachTool({ calls, localTools, signal }: AgentContext, call: HostCall): Promise<string | undefined> {
  const { id, name, args } = call;
  const local = localTools().find((catalog) => catalog.has(name));
  if (!local) return calls.tool(call);
  const input = args.trim() ? parseArguments(args) : {};
  return calls.limited(signal, async (cancellation) => {
    const request = { caller: directCaller("host"), cancellation, remoteParent: id, carrier: headersOf(call) };
    return (await local.answer(name, input === undefined ? args : input, request)).text;
  });
}

export function liveTools({ registrations, localTools }: AgentContext): ToolDef[] {
  const registered = registrations.list().flatMap(({ tools = [] }) => tools);
  const all = [
    ...registered,
    ...localTools()
      .toReversed()
      .flatMap((catalog) => catalog.definitions()),
  ];
  const named = new Map(all.map(({ name, description = "", parameters }) => [name, { name, description, parameters }]));
  return [...named.values()].sort(byName);
}
