import type { PermissionRules } from "../manifest/manifest.js";
import { ToolError } from "../protocol/errors.js";
import { matchesAny } from "../protocol/names.js";
import { describeThrown } from "../util/thrown.js";
import { seconds } from "../util/waiting.js";
import { Cancellation } from "./cancellation.js";
import type { Approve, Permission, ToolCall, ToolOptions } from "./types.js";

const STRONGEST_FIRST = ["deny", "ask", "allow"] as const;

/** What the rules say about a tool before any call. */
export interface Standing {
  mode: NonNullable<PermissionRules["mode"]>;
  rule: Permission | undefined;
  /** The verdict on every call, when neither the arguments nor the tool's code can change it. */
  always: Permission | undefined;
}

export interface Asking {
  approve: Approve | undefined;
  timeout: number;
}

export function standingOf(rules: PermissionRules, name: string, { readOnly, permission }: ToolOptions): Standing {
  const mode = rules.mode ?? "open";
  const rule = STRONGEST_FIRST.find((opinion) => matchesAny(rules[opinion], name));
  const isOpen = typeof permission === "function" || typeof readOnly === "function";
  const mildest = decide({ mode, rule }, typeof permission === "function" ? "allow" : permission, Boolean(readOnly));
  return { mode, rule, always: mildest === "deny" || !isOpen ? mildest : undefined };
}

function decide({ mode, rule }: Omit<Standing, "always">, own: Permission | undefined, readOnly: boolean): Permission {
  if (mode === "read-only" && !readOnly) return "deny";
  const strongest = STRONGEST_FIRST.find((opinion) => opinion === rule || opinion === own);
  return strongest ?? (mode === "ask" && !readOnly ? "ask" : "allow");
}

/** The verdict on one call. A denial is thrown with its reason. */
export async function judge(standing: Standing, options: ToolOptions, call: ToolCall): Promise<"allow" | "ask"> {
  if (standing.rule === "deny") throw denied(call.name, "the extension's permission rules forbid it");
  let own: Permission | undefined;
  let readOnly: boolean;
  try {
    own = typeof options.permission === "function" ? await options.permission(call) : options.permission;
    readOnly = (typeof options.readOnly === "function" ? await options.readOnly(call.args) : options.readOnly) === true;
    if (own !== undefined && !STRONGEST_FIRST.includes(own)) throw new Error(`it returned ${JSON.stringify(own)}`);
  } catch (error) {
    throw denied(call.name, `its permission check failed (${describeThrown(error)})`);
  }
  const verdict = decide(standing, own, readOnly);
  if (verdict !== "deny") return verdict;
  if (own === "deny") throw denied(call.name, "the tool does not permit this call");
  throw denied(call.name, "the extension is in read-only mode, and this call is not read-only");
}

export async function obtainApproval({ approve, timeout }: Asking, call: ToolCall): Promise<void> {
  if (!approve) throw denied(call.name, "it needs approval, and there is nobody to ask");
  const question = new Cancellation();
  const stopFollowing = question.follow(call.signal);
  const late = denied(call.name, `it needs approval, and the question timed out after ${seconds(timeout)}`);
  const timer = setTimeout(() => question.cancel(late), timeout);
  let answer: unknown;
  try {
    answer = await question.race(Promise.resolve(approve({ ...call, signal: question.signal })));
  } catch (error) {
    throw question.reason ?? denied(call.name, `it needs approval, and asking failed (${describeThrown(error)})`);
  } finally {
    clearTimeout(timer);
    stopFollowing();
  }
  if (answer !== true) throw denied(call.name, "approval was refused");
}

export function unmatchedRules(rules: PermissionRules, names: string[]): string[] {
  return STRONGEST_FIRST.flatMap((list) =>
    (rules[list] ?? [])
      .filter((pattern) => !names.some((name) => matchesAny([pattern], name)))
      .map((pattern) => `the rule ${JSON.stringify(pattern)} in golem.permissions.${list} matches no tool.`),
  );
}

function denied(tool: string, reason: string): ToolError {
  return new ToolError(`${tool} was denied: ${reason}`, { kind: "denied" });
}
