import { randomBytes } from "node:crypto";
import type { Extension } from "../../core/extension/extension.js";
import type { Message, Reply } from "../../core/protocol/wire.js";
import { describeThrown } from "../../core/util/thrown.js";
import { forget, keep, recall } from "./reasoning-files.js";

/** A message or a reply together with the model's reasoning, which may be any JSON value. */
export type WithReasoning<Base, Reasoning> = Base & { reasoning?: Reasoning };

const OWN_ID = /^call_r[0-9a-f]{24}$/;
const NAMES_REASONING = /reasoning|thinking|signature|encrypted/i;

export async function askWithReasoning<Reasoning>(
  extension: Extension,
  model: string,
  messages: Message[],
  ask: (history: WithReasoning<Message, Reasoning>[]) => Promise<WithReasoning<Reply, Reasoning>>,
): Promise<Reply> {
  const { history, recalled } = restore<Reasoning>(extension, model, messages);
  const { reasoning, ...reply } = await ask(history).catch(async (error: unknown) => {
    if (recalled.length === 0 || !refusesReasoning(error)) throw error;
    // Anthropic binds reasoning to the system message and the tools, and the host changes both within a conversation.
    const answer = await ask(messages);
    extension.log.info(
      `the server refused earlier reasoning, so the model went on without it: ${describeThrown(error)}`,
    );
    for (const id of recalled) forget(extension, model, id);
    return answer;
  });
  if (reasoning === undefined || !reply.tool_calls?.length) return reply;
  // The host gets ids that no other conversation has, whatever ids the server gives out.
  const calls = reply.tool_calls.map((call) => ({ ...call, id: `call_r${randomBytes(12).toString("hex")}` }));
  const isKept = keep(extension, model, calls[0]?.id ?? "", { ids: reply.tool_calls.map(({ id }) => id), reasoning });
  return isKept ? { ...reply, tool_calls: calls } : reply;
}

/** The server's own ids come back with the reasoning, which may refer to them. */
function restore<Reasoning>(
  extension: Extension,
  model: string,
  messages: Message[],
): { history: WithReasoning<Message, Reasoning>[]; recalled: string[] } {
  const serverIds = new Map<string, string | undefined>();
  const serverId = (id: string): string => serverIds.get(id) ?? id;
  const recalled: string[] = [];
  const history = messages.map((message): WithReasoning<Message, Reasoning> => {
    if (message.role === "tool") return { ...message, tool_call_id: serverId(message.tool_call_id) };
    const first = message.tool_calls?.[0]?.id ?? "";
    const kept = OWN_ID.test(first) ? recall(extension, model, first) : undefined;
    if (!message.tool_calls || !kept) return message;
    recalled.push(first);
    for (const [index, { id }] of message.tool_calls.entries()) serverIds.set(id, kept.ids[index]);
    const calls = message.tool_calls.map((call) => ({ ...call, id: serverId(call.id) }));
    return { ...message, tool_calls: calls, reasoning: kept.reasoning as Reasoning };
  });
  return { history, recalled };
}

/** Clients differ in where they put the status. */
function refusesReasoning(error: unknown): boolean {
  const { status, statusCode, code } = Object(error) as Record<string, unknown>;
  return [400, 422].includes(Number(status ?? statusCode ?? code)) && NAMES_REASONING.test(describeThrown(error));
}
