import { currentScope } from "../core/call/call.js";
import { originActivity } from "../core/extension/activity.js";
import { ToolError } from "../core/protocol/errors.js";
import { isObject } from "../core/protocol/json.js";
import { APPROVAL_TIMEOUT_MS, LONGEST_TIMER_MS, TELL_FILES_MS, TELL_MS } from "../core/protocol/limits.js";
import type { UserMessage } from "../core/protocol/user.js";
import { currentExtension } from "./ambient.js";

/** The options of `user.tell`, `user.confirm` and `user.ask`. */
export interface UserOptions {
  /**
   * Where to send the message: a conversation's id, or what `context.conversation()` gave. Default: the conversation
   * that made the call, if it is in a chat; otherwise the owner's private chat. If another of a chat's users may have
   * made the call, the message fails instead.
   */
  conversation?: string | { id: string };
  /**
   * How long to wait, in milliseconds. Default: 30 s to deliver a message, 10 minutes for one with files, and 30 minutes
   * to get the answer to a question.
   */
  timeout?: number;
  /**
   * Stops the wait, and the promise rejects with the signal's reason. Cancelling the running tool call does the same.
   */
  signal?: AbortSignal;
}

type TellOptions = UserOptions & {
  /** Files to send after the text, each a `File` or a path. The text may then be empty. */
  files?: readonly (File | string)[];
};

type AskOptions<Choice extends string> = UserOptions & {
  /** The only answers that count. */
  choices?: readonly Choice[];
  /** Says whether a text is the answer. In a chat, other text goes to the agent, and the question stays open. */
  accept?(text: string): boolean | Promise<boolean>;
};

/**
 * The person whom the agent works for. Every text is Markdown. If a message cannot be delivered, the method rejects
 * with a `ToolError` of kind `unavailable`.
 */
export interface User {
  /**
   * Sends a message, and resolves once it is delivered.
   * @example
   * await user.tell("The backup finished.", { files: ["/var/log/backup.txt"] });
   */
  tell(text: string, options?: TellOptions): Promise<void>;
  /**
   * Asks a yes-or-no question. Gives `true` for a yes, and `false` for a no or when nobody answers.
   * @example
   * const isSure = await user.confirm("Delete 40 files?");
   */
  confirm(text: string, options?: UserOptions): Promise<boolean>;
  /**
   * Asks a question and gives the answer, or `undefined` when nobody answers. With `choices`, the answer is one of
   * them.
   * @example
   * const size = await user.ask("Which size?", { choices: ["s", "m"] });
   */
  ask<const Choice extends string = string>(text: string, options?: AskOptions<Choice>): Promise<Choice | undefined>;
  /**
   * Tells whether a message could be delivered now, to the given conversation or else where `tell` would send it.
   * It sends nothing. Under `golem mcp` it gives `false` for a client that cannot show forms.
   * @example
   * if (!(await user.canReach())) throw new ToolError("no chat is set up, so I cannot report back.");
   */
  canReach(conversation?: UserOptions["conversation"]): Promise<boolean>;
}

/**
 * Talks to the person whom the agent works for: in their chat under a host, at the terminal under `golem dev` and
 * `golem call`, in the calling client under `golem mcp`, and through `host.user` in a test.
 * @example
 * if (await user.confirm("Start the backup?")) await user.tell("The backup has started.");
 */
export const user: User = {
  tell: async (text, options) => void (await reach({ kind: "tell", text }, options)),
  confirm: async (text, options) => (await reach({ kind: "confirm", text }, options)) === "yes",
  ask: (text, options) => reach({ kind: "ask", text, choices: options?.choices as never }, options) as Promise<never>,
  canReach: async (conversation) => {
    const [extension, origin] = [currentExtension(), originActivity()];
    return (await import("../core/person/reach.js")).canReachUser(extension, idOf(conversation), origin);
  },
};

async function reach(
  message: UserMessage,
  options: TellOptions & AskOptions<string> = {},
): Promise<string | undefined> {
  const { conversation, signal, files, accept } = options;
  const { timeout = message.kind !== "tell" ? APPROVAL_TIMEOUT_MS : files?.length ? TELL_FILES_MS : TELL_MS } = options;
  if (typeof timeout !== "number" || !(timeout > 0)) {
    throw new ToolError(`user.${message.kind}() needs a timeout in milliseconds, above 0.`, { kind: "invalid_input" });
  }
  const scope = currentScope();
  const [extension, origin] = [currentExtension(), originActivity()];
  const saved =
    message.kind === "tell" && files
      ? await (await import("../core/call/results/told-files.js")).saveToldFiles(extension, files)
      : undefined;
  const { reachUser } = await import("../core/person/reach.js");
  return reachUser(
    extension,
    { ...message, files: saved, conversation: idOf(conversation) },
    {
      origin,
      timeout: Math.min(timeout, LONGEST_TIMER_MS),
      signals: [signal, scope?.cancellation.signal],
      accept: message.kind === "ask" ? accept : undefined,
    },
  );
}

/**
 * An object with no id, such as a promise that was not awaited, gives "". That is refused later, where `undefined`
 * would send the message to the default chat.
 */
export function idOf(conversation: UserOptions["conversation"]): string | undefined {
  return isObject(conversation) ? ((conversation.id as string | undefined) ?? "") : (conversation ?? undefined);
}
