import type { Client } from "../host/client/client.js";

/**
 * The base class of a channel, which brings messages from somewhere to the agent. For a chat service, extend
 * `ChatChannel` instead. Name your class under `golem.channel` in package.json; it is constructed with no arguments.
 * @example
 * export class Greeter extends Channel {
 *   async run(client: Client, stop: AbortSignal) {
 *     console.log(await client.send("greetings", this.id, "Good morning!", { signal: stop }));
 *   }
 * }
 */
export abstract class Channel {
  /** The channel's id, from the manifest or the `--channel` flag. It is set before `run` is called. */
  id = "";

  /**
   * Does the channel's work. It is called once the extension has registered, and should return when `stop` aborts. If
   * it throws, the process exits with status 1 so that the host restarts it. If it returns, the extension goes on
   * serving.
   */
  abstract run(client: Client, stop: AbortSignal): void | Promise<void>;
}
