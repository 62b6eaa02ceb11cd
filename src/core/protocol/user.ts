import { ToolError } from "./errors.js";
import { isObject } from "./json.js";
import { CHOICE_LENGTH, CHOICES, USER_MESSAGE_LENGTH } from "./limits.js";

// How an extension reaches the person through another's chat channel. They may be of different releases, so this may
// only grow.

/**
 * GET gives a `ChatStatus`, or `{}` from any other extension of ours. POST takes a `UserMessage`: its status comes once
 * the message is delivered, and its body, a `UserAnswer`, once it is answered. Closing the connection ends a question.
 * POST also takes an `EventBatch`, and answers once that is stored. For a message with files, the status comes once it is
 * stored, and the body once it is sent.
 *
 * For a question that `isScreened`, the body first has an `Offer` on a line of its own for each text that may be the
 * answer. The asker posts a `Ruling` on each.
 */
export const USER_PATH = "/v1/user";

export interface ChatStatus {
  channel: string;
  isRunning: boolean;
  hasOwner: boolean;
  /** In milliseconds since 1970, or 0. */
  ownerWroteAt: number;
  /** Whether it admits anybody but the owner. Release 0.1.0 does not say. */
  isShared?: boolean;
  /** The first conversation of the private chat in which the owner last wrote. */
  ownersConversation?: string;
  /** Release 0.1.0 takes none. Nor does it know of a message's `files` or `isScreened`. */
  takesEvents?: boolean;
}

/** A file for the person. Its name tells its type, and its path is one that `readSavedFile` opens. */
export interface SentFile {
  name: string;
  path: string;
}

export interface UserMessage {
  kind: "tell" | "ask" | "confirm" | "approve";
  /** Markdown. */
  text: string;
  /** Only for `tell`, whose text may then be blank. */
  files?: SentFile[];
  /** Only for `ask`: the asker decides which text is the answer. */
  isScreened?: boolean;
  /** Only for `ask`: its text says how to leave it, so `skip` is an answer like any other. */
  hasOwnSkip?: boolean;
  /** Only for `ask`. Without them, any text is an answer. */
  choices?: string[];
  /** Without one, it is for the owner. */
  conversation?: string;
  /** Only for `approve`: the tool and its arguments, by which a recording knows what an answer was for. */
  subject?: string;
  /** Set when a turn of `conversation` led to a question: the place among its messages of the one that began the turn. */
  turn?: number | "unknown";
}

export interface UserAnswer {
  /** One of the choices, where there are any. It is absent when nobody answered. */
  answer?: string;
  /** Why a message with files was not sent whole. The person has been told too. */
  problem?: string;
}

export interface Offer {
  offer: string;
  text: string;
}

export interface Ruling {
  kind: "ruling";
  offer: string;
  isAccepted: boolean;
}

/** Says whether a text answers a question. */
export type Screen = (text: string) => Promise<boolean>;

const FRESH_START = /#new-[\da-f]{12}$/;
const FIXED_CHOICES: Partial<Record<UserMessage["kind"], string[]>> = {
  confirm: ["yes", "no"],
  approve: ["yes", "no", "always"],
};
const SHORT_FORMS = new Map([
  ["y", "yes"],
  ["n", "no"],
]);

/** A chat's first conversation is `<channel>:<chat>`. Each later one adds a mark of twelve hexadecimal digits. */
export function freshConversation(first: string, mark: string): string {
  return `${first}#new-${mark}`;
}

/** The same for all the conversations of one chat. */
export function firstConversationOf(conversation: string): string {
  return conversation.replace(FRESH_START, "");
}

/** Whether its answer gives consent to something. */
export function asksConsent({ kind }: Pick<UserMessage, "kind">): boolean {
  return Object.hasOwn(FIXED_CHOICES, kind);
}

export function choicesOf({ kind, choices }: Pick<UserMessage, "kind" | "choices">): string[] | undefined {
  return FIXED_CHOICES[kind] ?? choices;
}

/** The answer that a person meant by some text, if it is one. */
export function readAnswer(question: Pick<UserMessage, "kind" | "choices">, typed: string): string | undefined {
  const choices = choicesOf(question);
  const text = typed.trim();
  if (!choices || !text) return text || undefined;
  // A phone adds a capital letter and a full stop by itself.
  const plain = (words: string): string => words.trim().toLowerCase().replace(/[.!]$/, "");
  const named =
    choices.find((choice) => choice.trim() === text) ?? choices.find((choice) => plain(choice) === plain(text));
  if (named !== undefined) return named;
  if (asksConsent(question)) return SHORT_FORMS.get(plain(text));
  return isNumbered(choices) && /^\d+$/.test(plain(text)) ? choices[Number(plain(text)) - 1] : undefined;
}

/** A choice may be given by its place in the list, unless that could be taken for another choice. */
export function isNumbered(choices: string[]): boolean {
  return !choices.some((choice) => /^\s*\d/.test(choice));
}

export function checkedUserMessage(message: unknown): UserMessage {
  const { kind, text, files, isScreened, hasOwnSkip, choices, conversation, subject, turn } = isObject(message)
    ? message
    : ({} as Record<string, unknown>);
  const refuse = (needs: string): never => {
    throw new ToolError(`user.${String(kind)}() needs ${needs}.`, { kind: "invalid_input" });
  };
  const isText = (value: unknown): value is string => typeof value === "string" && value.trim() !== "";
  if (kind !== "tell" && kind !== "ask" && kind !== "confirm" && kind !== "approve")
    return refuse("a newer golem-agent-sdk in the chat channel");
  const hasFiles = kind === "tell" && Array.isArray(files) && files.length > 0;
  if (hasFiles && !files.every((file) => isText(file?.name) && isText(file.path)))
    refuse("a name and a path for each file");
  if (typeof text !== "string" || !(hasFiles || text.trim())) return refuse("a text that is not blank");
  if (text.length > USER_MESSAGE_LENGTH)
    refuse(`a text of at most ${USER_MESSAGE_LENGTH} characters, and this has ${text.length}`);
  if (conversation !== undefined && !isText(conversation))
    return refuse("a conversation's id, or what context.conversation() gave, as its conversation");
  const plain: UserMessage = { kind, text, conversation };
  if (isText(subject)) plain.subject = subject;
  if (typeof turn === "number" || turn === "unknown") plain.turn = turn;
  if (hasFiles) plain.files = files;
  if (hasOwnSkip === true) plain.hasOwnSkip = true;
  if (isScreened === true) plain.isScreened = true;
  if (choices === undefined) return plain;
  if (plain.isScreened) refuse("either choices or accept, and not both");
  const areUsable =
    Array.isArray(choices) &&
    choices.length > 0 &&
    choices.length <= CHOICES &&
    choices.every((choice) => isText(choice) && choice.length <= CHOICE_LENGTH) &&
    new Set(choices).size === choices.length;
  if (!areUsable) return refuse(`1 to ${CHOICES} different choices, each a text of 1 to ${CHOICE_LENGTH} characters`);
  return { ...plain, choices };
}
