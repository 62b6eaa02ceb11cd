import type { Message, Reply, ToolDef } from "../core/protocol/wire.js";
import type { WithReasoning } from "../features/models/reasoning.js";
import { askWithReasoning } from "../features/models/reasoning.js";
import { requestForTarget } from "../features/models/request.js";
import type { ModelTarget } from "../features/models/schema/targets.js";
import { currentExtension } from "./ambient.js";

export type { WithReasoning } from "../features/models/reasoning.js";
export { lowerSchema } from "../features/models/schema/lower.js";
export type { ModelTarget } from "../features/models/schema/targets.js";
export { patientFetch } from "../host/client/patient-fetch.js";

/**
 * Keeps a model's reasoning between the rounds of a turn, which some servers require and the host does not do. `ask`
 * makes your request. If its reply has tool calls and `reasoning`, the reasoning is stored. In later rounds it is on
 * that message in `history`, even after a restart. It is given only to the same `model`, so put the server's name in
 * that too.
 * @example
 * declare function askServer(history: WithReasoning<Message, string>[]): Promise<WithReasoning<Reply, string>>;
 *
 * export class Thinker extends Provider {
 *   chat(model: string, messages: Message[]) {
 *     return withReasoning<string>(`my-server:${model}`, messages, (history) => askServer(history));
 *   }
 * }
 */
export function withReasoning<Reasoning>(
  model: string,
  messages: Message[],
  ask: (history: WithReasoning<Message, Reasoning>[]) => Promise<WithReasoning<Reply, Reasoning>>,
): Promise<Reply> {
  return askWithReasoning(currentExtension(), model, messages, ask);
}

/**
 * Rewrites the host's request into one that the target's server accepts. Each tool's schema goes through `lowerSchema`.
 * A tool that the server cannot accept is left out with a warning, since it would fail every turn. The messages are
 * mended so that the user and the model alternate, and the last is not the model's.
 * @example
 * const { messages, tools } = lowerRequest({ messages: [{ role: "user", content: "Hello" }] }, "anthropic");
 */
export function lowerRequest(
  request: { messages: Message[]; tools?: ToolDef[] },
  target: ModelTarget,
): { messages: Message[]; tools: ToolDef[] } {
  return requestForTarget(currentExtension().log, request, target);
}
