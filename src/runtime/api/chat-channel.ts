import { CHAT, type ChatHandle, type Incoming, type SendOptions } from "../chat/types.js";
import type { Client } from "../client/client.js";
import { CHAT_FILE_BYTES } from "../protocol/limits.js";
import { Channel } from "./channel.js";

/**
 * A channel to a chat service, of which you write only the transport. It checks who is writing, keeps each chat in
 * order, answers every message across a SIGKILL, and carries `user.tell`, `ask` and approvals.
 * @example
 * export class MyChat extends ChatChannel {
 *   users = ["1001"];
 *   async listen(receive: (message: Incoming) => Promise<void>, stop: AbortSignal) {
 *     for await (const message of service.messages(stop)) await receive(message);
 *   }
 *   async send(chat: string, markdown: string) {
 *     await service.post(chat, markdown);
 *   }
 * }
 */
export abstract class ChatChannel extends Channel {
  /** The ids of who may write. The first is the owner. The agent has a shell, so by default it admits nobody. */
  users: readonly string[] = [];
  /** The longest Markdown that `send` takes, as `length` counts it. A longer reply is split. */
  maxLength = 2000;
  /** In bytes. */
  maxFileSize: number = CHAT_FILE_BYTES;
  #running: ChatHandle | undefined;

  /** @internal */
  readonly [CHAT]: ChatHandle = {
    status: () => this.#running?.status() ?? { channel: this.id, isRunning: false, hasOwner: false, ownerWroteAt: 0 },
    deliver: async (message, signal) =>
      this.#running?.deliver(message, signal) ?? Promise.reject(new Error(`the channel ${this.id} has not started`)),
  };

  /**
   * Gives each message to `receive`, in order, until `stop` aborts. `receive` resolves once the message is stored, so
   * acknowledge it to the service after that. If this throws, the process exits so that the host starts it again.
   */
  abstract listen(receive: (message: Incoming) => Promise<void>, stop: AbortSignal): unknown;

  /** Sends one message, in one attempt. What throws is tried again later, unless it is a `SendError`. */
  abstract send(chat: string, markdown: string, options: SendOptions): unknown;

  /** Shows that a reply is being written. It is called every four seconds, and its errors are ignored. */
  typing?(chat: string): unknown;

  /** The private chat with a user. Default: the one in which they last wrote, or else their own id. */
  privateChat?(user: string): string | Promise<string>;

  async run(client: Client, stop: AbortSignal): Promise<void> {
    const { Bridge } = await import("../chat/bridge.js");
    if (stop.aborted) return;
    const bridge = new Bridge(this, client);
    this.#running = bridge;
    await bridge.run(stop);
  }
}
