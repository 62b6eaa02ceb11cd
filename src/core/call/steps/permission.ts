import type { Verdict } from "../../extension/events.js";
import type { OwnerRule } from "../../extension/owner-rules.js";
import { ToolError } from "../../protocol/errors.js";
import { deepCopy, ownMember } from "../../protocol/natives.js";
import { describeThrown } from "../../util/thrown.js";
import { setTimeLimit } from "../../util/time-limit.js";
import { seconds } from "../../util/waiting.js";
import type { Attempt, Call, Step } from "../call.js";
import { Cancellation } from "../cancellation.js";
import { decide, ownersRuleFor, STRONGEST_FIRST, UNVETTED, withOwner } from "../rules.js";
import type { ResolvedTool } from "../tool.js";
import type { Permission, ToolCall } from "../types.js";

/** Gives the reason for a denial, or nothing if the call is approved. */
type Approver = (call: ToolCall) => Promise<string | undefined>;

const FORBIDDEN = "the owner has forbidden it, so do not try another way";

/** Decides whether the call may run, and asks somebody if the rules say so. */
export const permit: Step = (call, attempt, next) => {
  const owners = ownersRuleOn(call);
  const isFree = call.tool.rules.always === "allow" && (owners ? owners.permission === "allow" : !isUnvetted(call));
  return isFree ? next(permitted(call, attempt)) : checkPermission(call, attempt).then(next);
};

/** The owner's rule as it is now. It throws if that denies the call, or if the rules cannot be read. */
function ownersRuleOn({ extension: { ownerRules }, tool, name }: Call): OwnerRule | undefined {
  const rule = ownersRuleFor(ownerRules.current(), tool.rules.names);
  if (ownerRules.problem)
    throw denied(
      name,
      `the owner's rules cannot be read. Tell the owner, and leave this to them: ${ownerRules.problem}`,
    );
  if (rule?.permission === "deny") throw denied(name, FORBIDDEN);
  return rule;
}

/** Only Golem's model is held back. Whoever wrote code or a command chose the tool, and an MCP client gets the hint. */
function isUnvetted({ tool, caller }: Call): boolean {
  return tool.rules.isUnvetted && caller.origin === "host" && caller.chain.length === 0;
}

function permitted(call: Call, attempt: Attempt, isApproved = false): Attempt {
  call.extension.events.emit("call-permitted", call, attempt.args, isApproved);
  return attempt;
}

/** Each judge gets a copy of the arguments and the tool another, so that what was validated and shown is what runs. */
async function checkPermission(call: Call, given: Attempt): Promise<Attempt> {
  const attempt = { ...given, args: deepCopy(given.args) };
  const view = (): ToolCall => call.view({ ...attempt, args: deepCopy(attempt.args) });
  const authors = isUnvetted(call) ? UNVETTED : await judge(call.tool, view());
  if (withOwner(authors, ownersRuleOn(call)).permission === "allow") return permitted(call, attempt);
  const { approve, timeout } = call.tools.policy.approver;
  const approver: Approver = async (asked) => {
    const isAuthors = approve && authors.permission === "ask";
    if (isAuthors && (await approve({ ...view(), signal: asked.signal })) !== true) return "approval was refused";
    // An owner who wants to be asked is asked, whatever the author's function has said.
    const owners = ownersRuleFor(call.extension.ownerRules.current(), call.tool.rules.names);
    if (owners?.permission === "deny") return FORBIDDEN;
    if (isAuthors && owners?.permission !== "ask") return undefined;
    const stdin = call.stdin && (ownMember(call.args, "stdin") ?? call.stdin);
    const { cause } = withOwner(authors, owners);
    const answerKey = `${call.name} ${owners?.since ?? ""}`;
    const { hints } = call.tool;
    return call.extension.person.approve({ ...asked, call, input: attempt.input, stdin, hints, cause, answerKey });
  };
  const ask = (): Promise<void> => call.waitFor("approval", obtainApproval(approver, timeout, view()));
  await (attempt.hookTimer ? attempt.hookTimer.pauseDuring(ask) : ask());
  // The owner may have denied the tool while the question was open.
  ownersRuleOn(call);
  return permitted(call, attempt, true);
}

/** The author's verdict on one call. A denial is thrown with its reason. */
async function judge({ rules, options, hints }: ResolvedTool, call: ToolCall): Promise<Verdict> {
  if (rules.rule === "deny") throw denied(call.name, "the extension's permission rules forbid it");
  let own: Permission | undefined;
  let readOnly: boolean;
  try {
    own = typeof options.permission === "function" ? await options.permission(call) : options.permission;
    readOnly = typeof options.readOnly === "function" ? (await options.readOnly(call.args)) === true : hints.readOnly;
    if (own !== undefined && !STRONGEST_FIRST.includes(own)) throw new Error(`it returned ${JSON.stringify(own)}`);
  } catch (error) {
    throw denied(call.name, `its permission check failed (${describeThrown(error)})`, error);
  }
  const verdict = decide(rules, own, readOnly);
  if (verdict.permission !== "deny") return verdict;
  if (own === "deny") throw denied(call.name, "the tool does not permit this call");
  throw denied(call.name, "the extension is in read-only mode, and this call is not read-only");
}

async function obtainApproval(approver: Approver, timeout: number, call: ToolCall): Promise<void> {
  const question = new Cancellation();
  const stopFollowing = question.follow(call.signal);
  const late = denied(call.name, `it needs approval, and the question timed out after ${seconds(timeout)}`);
  const timer = setTimeLimit(() => question.cancel(late), timeout);
  let refusal: string | undefined;
  try {
    refusal = await question.race(approver({ ...call, signal: question.signal }));
  } catch (error) {
    throw (
      question.reason ?? denied(call.name, `it needs approval, and asking failed (${describeThrown(error)})`, error)
    );
  } finally {
    clearTimeout(timer);
    stopFollowing();
  }
  if (refusal !== undefined) throw denied(call.name, refusal);
}

function denied(tool: string, reason: string, cause?: unknown): ToolError {
  return new ToolError(`${tool} was denied: ${reason}`, { kind: "denied", ...(cause !== undefined && { cause }) });
}
