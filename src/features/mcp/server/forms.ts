import type { ClientCapabilities, ElicitRequestFormParams, ServerContext } from "@modelcontextprotocol/server";
import { LONGEST_TIMER_MS } from "../../../core/protocol/limits.js";
import { asksConsent, choicesOf, readAnswer, type UserMessage } from "../../../core/protocol/user.js";

export type Form = ElicitRequestFormParams;

export interface Reply {
  action: "accept" | "decline" | "cancel";
  content?: Record<string, unknown>;
}

/** Shows a form to the person. It gives nothing if `signal` aborts while the client has the form. */
export type Ask = (form: Form, signal: AbortSignal) => Promise<Reply | undefined>;

/** A client that names no mode of elicitation means forms. */
export function showsForms(capabilities: ClientCapabilities | undefined): boolean {
  const modes = capabilities?.elicitation;
  return modes !== undefined && (modes.form !== undefined || modes.url === undefined);
}

/** Consent is a field to fill in, so that a client which accepts an empty form by itself approves nothing. */
export function formFor(message: UserMessage, offersAlways: boolean): Form {
  if (message.kind === "tell") return { message: message.text, requestedSchema: { type: "object", properties: {} } };
  const choices = choicesOf(message)?.filter(
    (choice) => offersAlways || message.kind !== "approve" || choice !== "always",
  );
  const answer = { type: "string", title: "Answer", ...(choices && { enum: choices }) } as const;
  return { message: message.text, requestedSchema: { type: "object", properties: { answer }, required: ["answer"] } };
}

/** What was not among the choices is no answer. */
export function answerIn({ action, content }: Reply, message: UserMessage): string | undefined {
  if (action === "decline" && asksConsent(message)) return "no";
  return action === "accept" && typeof content?.answer === "string" ? readAnswer(message, content.answer) : undefined;
}

/** In the revisions up to 2025, a server sends a request of its own while the client's is open. */
export function askDirectly(request: ServerContext["mcpReq"]): Ask {
  return async (params, signal) => {
    try {
      // The signal carries the time limit.
      return await request.send({ method: "elicitation/create", params }, { signal, timeout: LONGEST_TIMER_MS });
    } catch (error) {
      if (signal.aborted) return undefined;
      throw error;
    }
  };
}
