import { setTimeout as sleep } from "node:timers/promises";
import { SocketModeClient } from "@slack/socket-mode";
import { log } from "golem-agent-sdk";
import type { Envelope } from "./messages.js";
import type { Settings } from "./settings.js";
import { clientOptions, isBadToken, refusalOf } from "./web-api.js";

const LONGEST_PAUSE_SECONDS = 60;

interface Listener {
  /** Runs before each connection. */
  prepare(): Promise<void>;
  /** Runs once it is open. Events wait for it, so that messages keep their order. */
  catchUp(): Promise<void>;
  /** May give a text that only the sender sees, in answer to a command. */
  handle(envelope: Envelope): Promise<string | undefined>;
}

/**
 * Keeps a socket open until `stop` aborts, and acknowledges each event once it is handled. The library's own
 * reconnecting is off, since it gives up at the first network error.
 */
export async function stayConnected(
  { appToken, apiUrl }: Settings,
  stop: AbortSignal,
  listener: Listener,
): Promise<void> {
  for (let pause = 1; ; pause = Math.min(pause * 2, LONGEST_PAUSE_SECONDS)) {
    const socket = new SocketModeClient({
      appToken,
      autoReconnectEnabled: false,
      clientOptions: clientOptions(apiUrl),
    });
    const disconnect = (): void => void socket.disconnect();
    let tokenInUse = "SLACK_BOT_TOKEN";
    stop.addEventListener("abort", disconnect);
    try {
      await listener.prepare();
      stop.throwIfAborted();
      const caughtUp = new Promise((resolve) => socket.once("connected", resolve)).then(listener.catchUp);
      socket.on("slack_event", (envelope: Envelope & { ack(answer?: object): Promise<void> }) => {
        caughtUp
          .then(() => listener.handle(envelope))
          .then((text) => envelope.ack(text ? { text } : undefined))
          .catch((error) => log.warn(`an event was not acknowledged, so Slack may send it again: ${error}`));
      });
      const closed = new Promise((resolve) => socket.once("disconnected", resolve));
      tokenInUse = "SLACK_APP_TOKEN";
      await socket.start();
      log.info("connected to Slack");
      pause = 1;
      await closed;
    } catch (error) {
      stop.throwIfAborted();
      if (isBadToken(error)) throw new Error(`Slack refuses ${tokenInUse} (${refusalOf(error)}). Copy it again.`);
      log.warn(`cannot connect to Slack: ${error ?? "the socket closed"}. Trying again in ${pause} s.`);
    } finally {
      stop.removeEventListener("abort", disconnect);
    }
    await sleep(pause * 1000, undefined, { signal: stop });
  }
}
