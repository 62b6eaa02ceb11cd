import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { Client, DiscordjsErrorCodes, Events, GatewayCloseCodes, GatewayIntentBits } from "discord.js";
import { log } from "golem-agent-sdk";
import type { Settings } from "./settings.js";

const LONGEST_PAUSE_SECONDS = 60;
const BAD_TOKEN = "Discord refuses DISCORD_BOT_TOKEN. Reset it on the application's Bot page, and copy it again.";
/** Direct messages, and those that mention the bot, come with their text without the privileged content intent. */
const INTENTS = [GatewayIntentBits.DirectMessages, GatewayIntentBits.GuildMessages];

type Subscribe = (gateway: Client["ws"]) => void;

/** Keeps a connection until `stop` aborts. Once it has one, discord.js mends it; a failed login needs a new client. */
export async function stayConnected(settings: Settings, stop: AbortSignal, subscribe: Subscribe): Promise<void> {
  const stopped = once(stop, "abort").then(() => undefined);
  for (let pause = 1; ; pause = Math.min(pause * 2, LONGEST_PAUSE_SECONDS)) {
    const client = new Client({ intents: INTENTS, rest: { api: settings.api, retries: 0 } });
    subscribe(client.ws);
    const refusal = await Promise.race([stopped, refusalOf(client, settings.token)]).catch((error) => {
      log.warn(`cannot connect to Discord: ${error}. Trying again in ${pause} s.`);
    });
    await client.destroy();
    if (refusal) throw new Error(refusal);
    await sleep(pause * 1000, undefined, { signal: stop });
  }
}

/** Logs in, and resolves with the reason if Discord ever turns the bot away for good. */
function refusalOf(client: Client, token: string): Promise<string> {
  return new Promise((resolve, reject) => {
    client.once(Events.ShardDisconnect, ({ code }) => {
      resolve(code === GatewayCloseCodes.AuthenticationFailed ? BAD_TOKEN : `Discord closed the connection: ${code}.`);
    });
    client
      .login(token)
      .catch((error) => (error?.code === DiscordjsErrorCodes.TokenInvalid ? resolve(BAD_TOKEN) : reject(error)));
  });
}
