import type { Extension } from "../../core/extension/extension.js";
import type { Message, Reply } from "../../core/protocol/wire.js";
import { describeThrown } from "../../core/util/thrown.js";
import { isOwnId, newOwnId, portableId } from "./call-ids.js";
import { forget, type Kept, keep, recall } from "./reasoning-files.js";
import { statusOf } from "./refusals.js";

/** A message or a reply together with the model's reasoning, which may be any JSON value. */
export type WithReasoning<Base, Reasoning> = Base & { reasoning?: Reasoning };

const NAMES_REASONING = /reasoning|thinking|signature|encrypted/i;

export async function askWithReasoning<Reasoning>(
  extension: Extension,
  model: string,
  messages: Message[],
  ask: (history: WithReasoning<Message, Reasoning>[]) => Promise<WithReasoning<Reply, Reasoning>>,
): Promise<Reply> {
  const { history, recalled } = restore<Reasoning>(messages, (id) => recall(extension, model, id));
  const { reasoning, ...reply } = await ask(history).catch(async (error: unknown) => {
    if (recalled.length === 0 || !refusesReasoning(error)) throw error;
    // Anthropic binds reasoning to the system message and the tools, and the host changes both within a conversation.
    const answer = await ask(restore<Reasoning>(messages, () => undefined).history);
    extension.log.info(
      `the server refused earlier reasoning, so the model went on without it: ${describeThrown(error)}`,
    );
    for (const id of recalled) forget(extension, model, id);
    return answer;
  });
  if (reasoning === undefined || !reply.tool_calls?.length) return reply;
  // Some servers give the first call of every reply the id `call_0`, so their ids cannot identify a reply.
  const calls = reply.tool_calls.map((call) => ({ ...call, id: newOwnId() }));
  const isKept = keep(extension, model, calls[0]?.id ?? "", { ids: reply.tool_calls.map(({ id }) => id), reasoning });
  return isKept ? { ...reply, tool_calls: calls } : reply;
}

/** The server's own ids come back with the reasoning, which may refer to them. Without it, any server must take the ids. */
function restore<Reasoning>(
  messages: Message[],
  keptFor: (id: string) => Kept | undefined,
): { history: WithReasoning<Message, Reasoning>[]; recalled: string[] } {
  const serverIds = new Map<string, string | undefined>();
  const serverId = (id: string): string => serverIds.get(id) ?? (isOwnId(id) ? portableId(id) : id);
  const recalled: string[] = [];
  const history = messages.map((message): WithReasoning<Message, Reasoning> => {
    if (message.role === "tool") return { ...message, tool_call_id: serverId(message.tool_call_id) };
    const first = message.tool_calls?.[0]?.id ?? "";
    if (!message.tool_calls || !isOwnId(first)) return message;
    const kept = keptFor(first);
    for (const [index, { id }] of message.tool_calls.entries()) serverIds.set(id, kept?.ids[index]);
    const restored = { ...message, tool_calls: message.tool_calls.map((call) => ({ ...call, id: serverId(call.id) })) };
    if (!kept) return restored;
    recalled.push(first);
    return { ...restored, reasoning: kept.reasoning as Reasoning };
  });
  return { history, recalled };
}

function refusesReasoning(error: unknown): boolean {
  return [400, 422].includes(statusOf(error)) && NAMES_REASONING.test(describeThrown(error));
}
