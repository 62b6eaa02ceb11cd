import { SendError } from "golem-agent-sdk";
import { GrammyError, HttpError } from "grammy";

export function isBadRequest(error: unknown): boolean {
  return error instanceof GrammyError && error.error_code === 400;
}

/** The id that a group has got by becoming a supergroup, if that is why Telegram refused. */
export function newChatIdIn(error: unknown): number | undefined {
  return error instanceof GrammyError ? error.parameters.migrate_to_chat_id : undefined;
}

/** Says whether a message is worth sending again, and when. A refused token is: its owner can mend that. */
export function asSendError(error: unknown): Error {
  if (!(error instanceof GrammyError) || ![400, 403, 413, 429].includes(error.error_code))
    return new Error(describe(error));
  const seconds = error.error_code === 429 ? (error.parameters.retry_after ?? 1) : undefined;
  return new SendError(describe(error), { retryAfter: seconds === undefined ? undefined : seconds * 1000 });
}

export function describe(error: unknown): string {
  if (error instanceof GrammyError) return `${error.error_code} ${JSON.stringify(error.description)}`;
  if (!(error instanceof HttpError)) return String(error);
  // The cause's message holds the URL, and so the token.
  const { code, type } = error.error as { code?: string; type?: string };
  return `network error (${code ?? type ?? "timeout"})`;
}
