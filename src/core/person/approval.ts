import { inspect } from "node:util";
import type { CallInfo } from "../extension/events.js";
import type { Extension } from "../extension/extension.js";
import { Digits, jsonOf } from "../protocol/digits.js";
import { toJsonValue } from "../protocol/encode.js";
import { isPlainObject, isStructured } from "../protocol/json.js";
import { APPROVAL_ARGUMENTS_LENGTH, LONGEST_TIMER_MS } from "../protocol/limits.js";
import { nativeOf } from "../protocol/natives.js";
import { eventIn } from "../protocol/wake.js";
import type { Hints } from "../protocol/wire.js";
import { shellWord } from "../util/shell.js";
import { shorten, unicodeEscapes } from "../util/text.js";
import { onlyOf, possibleCallers } from "./conversation.js";
import type { Approval, ApprovalPrompt } from "./person.js";
import { NobodyThere } from "./person.js";
import { reachUser } from "./reach.js";

const TITLE_LENGTH = 100;

/** Characters that would hide or disguise text, or end the block of code that keeps it plain. U+2800 is a blank in Braille. */
const MISLEADING = /(?! )[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]|`{3,}/gu;

const IN_FULL = { depth: null, maxArrayLength: null, maxStringLength: null, breakLength: Infinity, compact: true };

interface Asking {
  medium: "chat" | "form";
  /** Gets the approval's `answerKey` if the answer is "always". */
  alwaysAllowed: Set<string> | undefined;
  prompt?: ApprovalPrompt;
}

/** Asks the owner in a message. Gives the reason for a denial, or nothing if the call is approved. */
export async function approveByMessage(
  extension: Extension,
  approval: Approval,
  { medium, alwaysAllowed, prompt = promptFor(extension, approval) }: Asking,
): Promise<string | undefined> {
  const { tool, args, hints, turn } = prompt;
  if (args.length > APPROVAL_ARGUMENTS_LENGTH)
    return `it needs approval, and arguments of over ${APPROVAL_ARGUMENTS_LENGTH} characters cannot be shown in a ${medium}`;
  const facts = [
    `Extension: ${spellOut(extension.manifest.name || "unknown")}`,
    `Tool: ${hints ? `${tool} (${hints})` : tool}`,
    `Arguments: ${args}`,
    ...(turn ? [`Turn: ${turn}`] : []),
  ];
  const lasting =
    medium === "chat" ? [`"always" lasts until a restart. To make it last, ${howToAllow(extension, approval)}`] : [];
  const text = ["Allow this call?", "```", ...facts, "```", ...lasting].join("\n");
  let answer: string | undefined;
  try {
    // The signal carries the time limit.
    answer = await reachUser(
      extension,
      { kind: "approve", text, subject: `${tool} ${args}` },
      { origin: { finished: false, call: approval.call }, timeout: LONGEST_TIMER_MS, signals: [approval.signal] },
    );
  } catch (error) {
    if (error instanceof NobodyThere) return nobodyToAsk(extension, approval);
    throw error;
  }
  if (answer === "always") alwaysAllowed?.add(approval.answerKey);
  if (answer === undefined) return "it needs approval, and no answer came";
  return answer === "yes" || answer === "always" ? undefined : "approval was refused";
}

/** The reason for a denial. A model reads it and has a shell, so the way out is worded as news for the owner. */
export function nobodyToAsk(extension: Extension, approval: Approval, why?: string): string {
  const { cause } = approval;
  const reason = `it needs approval${cause === "owner" ? " by the owner's rule" : ""}, and there is nobody to ask${why ? `: ${why}` : ""}`;
  // An author who is trying out their own rule needs no advice.
  if (!extension.installed && cause !== "owner" && cause !== "destructive") return reason;
  const orAsk = extension.installed && !why ? " To be asked each time instead, they need a chat channel." : "";
  return `${reason}. Only the owner may allow it, so do not do that yourself. Tell them that they can ${howToAllow(extension, approval)}${orAsk}`;
}

/** What stops a tool from asking, as the end of a sentence. */
function howToAllow({ installed, manifest }: Extension, { name, cause }: Approval): string {
  const command = `\`golem permit ${spellOut(shellWord(manifest.name))} --allow ${name}\``;
  if (installed || cause === "owner") return `run ${command}.`;
  const edit =
    cause === "tool"
      ? "change the tool's `permission` in its code"
      : cause === "list"
        ? "move the tool from `ask` to `allow` under `golem.permissions` in package.json"
        : `add \`"${name}"\` to \`golem.permissions.allow\` in package.json`;
  return `${edit}, or run ${command} once the extension is installed.`;
}

/** A call as the person who approves it sees it: all that the tool will get. */
export function promptFor({ secrets }: Extension, { name, args, input, stdin, hints }: Approval): ApprovalPrompt {
  const asJson = (value: unknown): string => jsonOf(toJsonValue(value, "the input"));
  const json = asJson(args);
  // An instance may keep what matters in private fields, which only the input that it was made from can show.
  const shown = fitsJson(args) ? json : `${inspect(args, IN_FULL)}, made from ${asJson(input ?? args)}`;
  const fed = typeof stdin === "string" ? JSON.stringify(stdin) : stdin && "a stream, which cannot be shown";
  const all = fed ? `${shown}, with stdin: ${fed}` : shown;
  return { tool: name, args: spellOut(secrets.redactData(all)), hints: describeHints(hints) };
}

/** What began the turn that makes a call. */
export async function turnOf(
  extension: Extension,
  call: CallInfo,
): Promise<Pick<ApprovalPrompt, "turn" | "isFromOutside">> {
  const callers = await possibleCallers(extension, call);
  if (callers?.length === 0) return {};
  const isFromOutside = callers?.some(({ opening, relays }) => relays || eventIn(opening)) ?? true;
  const only = onlyOf(callers);
  if (!only)
    return {
      turn: isFromOutside
        ? "not known, and an event, a forward or a quote may have begun it"
        : "begun by a message in one of several conversations",
      isFromOutside,
    };
  const event = eventIn(only.opening);
  const message = `a message in ${only.id}${only.relays ? " that forwards or quotes another" : ""}`;
  const by = event ? `an event from ${event.source}, and not by a person` : message;
  const words = shorten(extension.secrets.redactData(event?.text ?? only.opening), TITLE_LENGTH);
  return { turn: spellOut(`begun by ${by}: ${JSON.stringify(words)}`), isFromOutside };
}

/** Such as "Delete a file, destructive". It is empty for a tool with no hints. */
function describeHints({ title, destructive, idempotent, openWorld }: Partial<Hints> = {}): string {
  const traits = [destructive && "destructive", idempotent && "safe to repeat", openWorld && "reaches other systems"];
  return [title && spellOut(shorten(title.replace(/\s+/g, " "), TITLE_LENGTH)), ...traits].filter(Boolean).join(", ");
}

/** Writes misleading characters as JSON's escapes, so the arguments still say the same. */
function spellOut(line: string): string {
  return line.replace(MISLEADING, unicodeEscapes);
}

/** Whether JSON shows all of a value. It has no form for a `RegExp`, a function, `NaN` or an instance of a class. */
function fitsJson(value: unknown, seen = new Set<unknown>()): boolean {
  if (typeof value === "number") return Number.isFinite(value);
  if (!isStructured(value)) return typeof value !== "function" && typeof value !== "symbol";
  if (seen.has(value) || value instanceof Digits) return true;
  seen.add(value);
  const fits = (member: unknown): boolean => fitsJson(member, seen);
  if (value instanceof Map) return [...value].every(([key, member]) => typeof key === "string" && fits(member));
  if (value instanceof Set || Array.isArray(value)) return [...value].every(fits);
  return isPlainObject(value) ? Object.values(value).every(fits) : nativeOf(value) !== undefined;
}
