import type { Client } from "../client/client.js";

/** A bridge from a chat to the agent. It is constructed with no arguments. */
export abstract class Channel {
  /** The id in the manifest or the `--channel` flag, set before `run`. */
  id = "";

  /**
   * Starts once the extension has registered, and should return when `stop` aborts. If it throws, the process exits
   * with status 1 so that the host restarts it. If it returns, the extension goes on serving.
   */
  abstract run(client: Client, stop: AbortSignal): void | Promise<void>;
}
