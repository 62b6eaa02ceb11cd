import type { Message, Reply, ToolDef } from "../core/protocol/wire.js";
import { askWithinContext } from "../features/models/context.js";
import { askWithFiles } from "../features/models/files.js";
import type { WithFiles } from "../features/models/named-files.js";
import type { WithReasoning } from "../features/models/reasoning.js";
import { askWithReasoning } from "../features/models/reasoning.js";
import { requestForTarget } from "../features/models/request.js";
import type { ModelTarget } from "../features/models/schema/targets.js";
import { currentExtension } from "./ambient.js";

export { withoutThinking } from "../core/protocol/thinking.js";
export type { ModelFile, WithFiles } from "../features/models/named-files.js";
export type { WithReasoning } from "../features/models/reasoning.js";
export { lowerSchema } from "../features/models/schema/lower.js";
export type { ModelTarget } from "../features/models/schema/targets.js";
export { patientFetch } from "../host/client/patient-fetch.js";

/**
 * Keeps a request within the setting `CONTEXT_BUDGET`, and within the model's context. It shortens old tool results, and
 * then leaves out the oldest turns. `ask` makes your request with what is left. If it throws a server's refusal for
 * length, it is called again with less, and the limit is remembered for this `model`.
 * @example
 * declare function askServer(messages: Message[], tools: ToolDef[]): Promise<Reply>;
 *
 * export class Lasting extends Provider {
 *   chat(model: string, messages: Message[], tools: ToolDef[]) {
 *     return withinContext(model, { messages, tools }, (fitted) => askServer(fitted, tools));
 *   }
 * }
 */
export function withinContext<Answer>(
  model: string,
  request: { messages: Message[]; tools?: ToolDef[] },
  ask: (messages: Message[]) => Promise<Answer>,
): Promise<Answer> {
  return askWithinContext(currentExtension(), model, request, ask);
}

/**
 * Gives `ask` the conversation with its recent pictures and PDFs, as `files` on the user's messages. If `ask` throws a
 * server's refusal, it is called again without them, and the messages then tell the model that it cannot see them.
 * @example
 * declare function askServer(messages: WithFiles<Message>[]): Promise<Reply>;
 *
 * export class Seeing extends Provider {
 *   chat(model: string, messages: Message[]) {
 *     return withFiles(model, messages, askServer);
 *   }
 * }
 */
export function withFiles<Answer>(
  model: string,
  messages: Message[],
  ask: (messages: WithFiles<Message>[]) => Promise<Answer>,
): Promise<Answer> {
  return askWithFiles(currentExtension(), model, messages, ask);
}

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
  ask: (history: WithReasoning<WithFiles<Message>, Reasoning>[]) => Promise<WithReasoning<Reply, Reasoning>>,
): Promise<Reply> {
  return askWithReasoning(currentExtension(), model, messages, ask);
}

/**
 * Rewrites the host's request into one that the target's server accepts. Each tool's schema goes through `lowerSchema`.
 * A tool that the server cannot accept is left out with a warning, since it would fail every turn. The messages are
 * mended so that the user and the model alternate, the last is not the model's, and every server takes the calls' ids.
 * @example
 * const { messages, tools } = lowerRequest({ messages: [{ role: "user", content: "Hello" }] }, "anthropic");
 */
export function lowerRequest(
  request: { messages: Message[]; tools?: ToolDef[] },
  target: ModelTarget,
): { messages: Message[]; tools: ToolDef[] } {
  return requestForTarget(currentExtension().log, request, target);
}
