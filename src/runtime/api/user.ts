import { currentScope } from "../call/call.js";
import { ToolError } from "../protocol/errors.js";
import { isObject } from "../protocol/json.js";
import { APPROVAL_TIMEOUT_MS, LONGEST_TIMER_MS, TELL_MS } from "../protocol/limits.js";
import type { UserMessage } from "../protocol/user.js";

export interface UserOptions {
  /**
   * A conversation's id, or what `context.conversation()` gave. Default: the conversation that made the call, if that
   * is known and is in a chat; otherwise the owner's private chat.
   */
  conversation?: string | { id: string };
  /** In milliseconds. Default: 30 s to deliver a message, and 120 s to deliver a question and get its answer. */
  timeout?: number;
  /** Ends the wait, which rejects with its reason. Cancelling the running call does that too. */
  signal?: AbortSignal;
}

/** The person whom the agent works for. Texts are Markdown. One that cannot be delivered rejects as `unavailable`. */
export interface User {
  /**
   * Resolves once the message is delivered.
   * @example await user.tell("The backup finished.");
   */
  tell(text: string, options?: UserOptions): Promise<void>;
  /**
   * True for a yes. False for a no, and when nobody answers.
   * @example if (await user.confirm("Delete 40 files?")) await purge();
   */
  confirm(text: string, options?: UserOptions): Promise<boolean>;
  /**
   * The answer, which is one of the `choices` if there are any. `undefined` when nobody answers.
   * @example const size = await user.ask("Which size?", { choices: ["s", "m"] });
   */
  ask<const Choice extends string = string>(
    text: string,
    options?: UserOptions & { choices?: readonly Choice[] },
  ): Promise<Choice | undefined>;
  /**
   * Whether something is running that delivers to the conversation, or else to the owner. It sends nothing.
   * @example if (!(await user.canReach())) return "No chat is set up, so I cannot report back.";
   */
  canReach(conversation?: UserOptions["conversation"]): Promise<boolean>;
}

/**
 * Talks to the person: in their chat under a host, at the terminal under `golem dev` and `golem call`, in the calling
 * client under `golem mcp`, and through `host.user` in a test.
 * @example await user.tell("The backup finished.");
 */
export const user: User = {
  tell: async (text, options) => void (await reach({ kind: "tell", text }, options)),
  confirm: async (text, options) => (await reach({ kind: "confirm", text }, options)) === "yes",
  ask: (text, options) => reach({ kind: "ask", text, choices: options?.choices as never }, options) as Promise<never>,
  canReach: async (conversation) => {
    const call = currentScope()?.call;
    return (await import("../user/reach.js")).canReachUser(idOf(conversation), call);
  },
};

async function reach(message: UserMessage, options: UserOptions = {}): Promise<string | undefined> {
  const { conversation, signal, timeout = message.kind === "tell" ? TELL_MS : APPROVAL_TIMEOUT_MS } = options;
  if (typeof timeout !== "number" || !(timeout > 0)) {
    throw new ToolError(`user.${message.kind}() needs a timeout in milliseconds, above 0.`, { kind: "invalid_input" });
  }
  const scope = currentScope();
  const { reachUser } = await import("../user/reach.js");
  return reachUser(
    { ...message, conversation: idOf(conversation) },
    { call: scope?.call, timeout: Math.min(timeout, LONGEST_TIMER_MS), signals: [signal, scope?.cancellation.signal] },
  );
}

/** A promise that was not awaited has no id, and must not be taken for no conversation. */
function idOf(conversation: UserOptions["conversation"]): string | undefined {
  return isObject(conversation) ? ((conversation.id as string | undefined) ?? "") : (conversation ?? undefined);
}
