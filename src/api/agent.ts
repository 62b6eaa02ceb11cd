import { currentScope } from "../core/call/call.js";
import { originActivity } from "../core/extension/activity.js";
import { sendGuard } from "../host/client/client.js";
import { currentExtension } from "./ambient.js";
import { idOf, type UserOptions } from "./user.js";

/** The options of `agent.wake`. */
export interface WakeOptions {
  /** JSON from the outside world, such as a mail. The turn marks it as data, and not as the person's words. */
  data?: unknown;
  /** Events of this extension that have the same key run once. */
  key?: string;
  /**
   * Where the turn runs: a conversation's id, or what `context.conversation()` gave. Default: the conversation that made
   * the call, if it is in a chat; otherwise the owner's private chat.
   */
  conversation?: UserOptions["conversation"];
  /** The agent may decide that nothing needs saying, and then nothing is sent. */
  quiet?: boolean;
}

/** The agent that the extension belongs to. */
export interface Agent {
  /**
   * Gives the agent a turn in the person's own conversation, and sends them its reply. It resolves once the event is
   * stored, and the turn runs once, whatever is killed meanwhile. Put words from outside in `data`, and never in `text`.
   * @example
   * await agent.wake("Tell me if this reading is worrying.", { data: { humidity: 91 }, quiet: true });
   */
  wake(text: string, options?: WakeOptions): Promise<void>;
}

/**
 * Wakes the agent when something has happened.
 * @example
 * await agent.wake("The washing machine has finished.");
 */
export const agent: Agent = {
  async wake(text, options) {
    const [extension, origin] = [currentExtension(), originActivity()];
    const { wake } = await import("../features/wake/wake.js");
    return wake(extension, origin, text, { ...options, conversation: idOf(options?.conversation) });
  },
};

sendGuard.check = (url, conversation) => {
  const { extension, call } = currentScope() ?? {};
  if (!extension || call?.caller.origin !== "host" || extension.host.url !== url) return undefined;
  return import("../core/person/conversation.js").then((found) =>
    found.refuseCallingConversation(extension, call, conversation),
  );
};
