import { setTimeout as sleep } from "node:timers/promises";
import { HttpError, type Transformer } from "grammy";

const LONGEST_PAUSE_SECONDS = 60;

/**
 * Repeats a call through network errors, 409, 429 and 5xx until `stop` aborts, and says why each time. grammY alone
 * gives up on a 409, and its auto-retry plugin waits out a dead network in silence, for up to an hour at a time.
 */
export function retryUntil(stop: AbortSignal): Transformer {
  return async (call, method, payload, signal) => {
    // A typing indicator that comes late is worse than none.
    if (method === "sendChatAction") return call(method, payload, signal);
    for (let backoff = 1; ; backoff = Math.min(backoff * 2, LONGEST_PAUSE_SECONDS)) {
      let problem: string;
      let seconds = backoff;
      try {
        const answer = await call(method, payload, signal);
        if (answer.ok || stop.aborted || !mayPass(answer.error_code)) return answer;
        const hint = answer.error_code === 409 ? " (is another program using this bot's token?)" : "";
        problem = `${answer.error_code} ${JSON.stringify(answer.description)}${hint}`;
        seconds = answer.parameters?.retry_after ?? backoff;
      } catch (error) {
        if (stop.aborted || !(error instanceof HttpError)) throw error;
        // The cause's message holds the URL, and so the token.
        const { code, type } = error.error as { code?: string; type?: string };
        problem = `network error (${code ?? type ?? "timeout"})`;
      }
      console.error(`telegram: ${method} failed: ${problem}. Trying again in ${seconds} s.`);
      await sleep(seconds * 1000, undefined, { signal: stop });
    }
  };
}

function mayPass(status: number): boolean {
  return status === 409 || status === 429 || status >= 500;
}
