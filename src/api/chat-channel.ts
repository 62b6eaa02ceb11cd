import { CHAT_FILE_BYTES } from "../core/protocol/limits.js";
import { CHAT, type ChatHandle, COMMANDS, type Incoming, type SendOptions } from "../features/chat/types.js";
import type { Client } from "../host/client/client.js";
import { currentExtension } from "./ambient.js";
import { Channel } from "./channel.js";

/**
 * The base class of a channel to a chat service. You write `listen` and `send`. The class checks who is writing, keeps
 * each chat in order, answers every message even after a SIGKILL, and delivers `user.tell`, questions and approvals.
 * @example
 * declare const service: { messages(stop: AbortSignal): AsyncIterable<Incoming>; post(to: string, text: string): void };
 *
 * export class MyChat extends ChatChannel {
 *   users = ["1001"];
 *   async listen(receive: (message: Incoming) => Promise<void>, stop: AbortSignal) {
 *     for await (const message of service.messages(stop)) await receive(message);
 *   }
 *   send(chat: string, markdown: string) {
 *     return service.post(chat, markdown);
 *   }
 * }
 */
export abstract class ChatChannel extends Channel {
  /**
   * The ids of the people who may write to the agent. The first is the owner. The list is empty by default, which
   * admits nobody, because the agent can run shell commands.
   */
  users: readonly string[] = [];
  /** The most characters (by `string.length`) that `send` gets at once. A longer reply is split. Default: 2000. */
  maxLength = 2000;
  /** The size of the largest incoming file that is downloaded, in bytes. */
  maxFileSize: number = CHAT_FILE_BYTES;
  /** The size of the largest file that `sendFile` gets, in bytes. */
  maxSendSize: number = CHAT_FILE_BYTES;
  /** The commands that every chat has, for the service's menu. Pass a chosen one to `receive` as the text `/<name>`. */
  readonly commands: readonly { name: string; description: string }[] = COMMANDS;
  #running: ChatHandle | undefined;

  /** @internal */
  readonly [CHAT]: ChatHandle = {
    status: () => this.#running?.status() ?? { channel: this.id, isRunning: false, hasOwner: false, ownerWroteAt: 0 },
    deliver: async (...request) =>
      this.#running?.deliver(...request) ?? Promise.reject(new Error(`the channel ${this.id} has not started`)),
  };

  /**
   * Reads messages from the service and passes each to `receive`, in order, until `stop` aborts. `receive` resolves
   * once the message is stored, so acknowledge it to the service after that. If this method throws, the process exits
   * so that the host starts it again.
   */
  abstract listen(receive: (message: Incoming) => Promise<void>, stop: AbortSignal): unknown;

  /**
   * Sends one message, and makes only one attempt. If it throws, it is called again later. Throw a `SendError` to give
   * the message up, or to say how long to wait. If you write `edit`, give the id of the message.
   */
  abstract send(chat: string, markdown: string, options: SendOptions): unknown;

  /** Sends one file, as a picture if it is one. It fails as `send` does. Without this method, no file can be sent. */
  sendFile?(chat: string, file: File, options: Pick<SendOptions, "thread" | "signal">): unknown;

  /** Replaces the text of a message, whose `id` is what `send` gave. With this method, a long turn shows its progress. */
  edit?(chat: string, id: string, markdown: string): unknown;

  /** Shows that a reply is being written. It is called every four seconds, and its errors are ignored. */
  typing?(chat: string): unknown;

  /**
   * Gives the id of the private chat with a user. Without this method, it is the private chat in which they last wrote,
   * or else their user id.
   */
  privateChat?(user: string): string | Promise<string>;

  /** Runs the channel. The SDK calls it, and you need not override it. */
  async run(client: Client, stop: AbortSignal): Promise<void> {
    const extension = currentExtension();
    const { Bridge } = await import("../features/chat/bridge.js");
    if (stop.aborted) return;
    const bridge = new Bridge(extension, this, client);
    this.#running = bridge;
    await bridge.run(stop);
  }
}
