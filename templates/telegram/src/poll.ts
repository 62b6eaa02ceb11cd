import { setTimeout as sleep } from "node:timers/promises";
import { log } from "golem-agent-sdk";
import { type Api, GrammyError } from "grammy";
import type { Update, UserFromGetMe } from "grammy/types";
import { describe } from "./errors.js";

const POLL_SECONDS = 30;
const LONGEST_PAUSE_SECONDS = 60;
/** A server that does not hold a poll open would otherwise be asked without a pause. */
const EMPTY_POLL_PAUSE_MS = 100;
/** While a file is being downloaded, later updates are fetched this often. */
const LOOK_AHEAD_MS = 1000;

interface Handling {
  work: Promise<unknown>;
  isDone: boolean;
}

/** Waits until Telegram can be reached, and gives the bot. */
export function logIn(api: Api, stop: AbortSignal): Promise<UserFromGetMe> {
  return persist("getMe", stop, () => api.getMe(stop as never));
}

/**
 * Handles updates until `stop` aborts. A poll confirms the updates before its offset, so none is confirmed until it has
 * been handled. grammY's own loop would confirm the one in hand at a stop, and gives up on a 409.
 */
export async function poll(api: Api, stop: AbortSignal, handle: (update: Update) => Promise<void>): Promise<void> {
  // grammY's types name a stand-in for AbortSignal, and it takes the real one.
  const signal = stop as never;
  let begun = new Map<number, Handling>();
  for (let offset: number | undefined; ; ) {
    const updates = await persist("getUpdates", stop, () =>
      api.getUpdates({ offset, timeout: POLL_SECONDS, allowed_updates: ["message", "callback_query"] }, signal),
    );
    begun = new Map(updates.map((update) => [update.update_id, begun.get(update.update_id) ?? begin(update, handle)]));
    const allWork = Promise.all([...begun.values()].map(({ work }) => work));
    await Promise.race([allWork, sleep(LOOK_AHEAD_MS, undefined, { ref: false })]);
    const [unfinished] = [...begun].find(([, { isDone }]) => !isDone) ?? [];
    const last = updates.at(-1);
    // After a week with no update, Telegram counts on from a random id, which an old offset could skip.
    offset = unfinished ?? (last && last.update_id + 1);
    if (!last) await sleep(EMPTY_POLL_PAUSE_MS, undefined, { signal: stop });
  }
}

function begin(update: Update, handle: (update: Update) => Promise<void>): Handling {
  const handling: Handling = {
    isDone: false,
    work: handle(update).then(() => Object.assign(handling, { isDone: true })),
  };
  return handling;
}

async function persist<Result>(method: string, stop: AbortSignal, call: () => Promise<Result>): Promise<Result> {
  for (let backoff = 1; ; backoff = Math.min(backoff * 2, LONGEST_PAUSE_SECONDS)) {
    try {
      return await call();
    } catch (error) {
      stop.throwIfAborted();
      const refusal = error instanceof GrammyError ? error : undefined;
      if (refusal && [401, 404].includes(refusal.error_code)) {
        throw new Error(`Telegram refuses TELEGRAM_BOT_TOKEN (${refusal.description}). Copy it again from @BotFather.`);
      }
      // The webhook is another program's, and its secret cannot be read back, so only the owner may remove it.
      if (refusal?.error_code === 409 && /webhook/i.test(refusal.description)) {
        throw new Error(
          "this bot has a webhook, so its messages go to another program. Make Golem a bot of its own with @BotFather, or remove the webhook by opening https://api.telegram.org/bot<token>/deleteWebhook",
        );
      }
      const seconds = refusal?.parameters.retry_after ?? backoff;
      const hint = refusal?.error_code === 409 ? " (is another program using this bot's token?)" : "";
      log.warn(`${method} failed: ${describe(error)}${hint}. Trying again in ${seconds} s.`);
      await sleep(seconds * 1000, undefined, { signal: stop });
    }
  }
}
