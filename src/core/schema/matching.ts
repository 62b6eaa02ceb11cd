import { errorCode } from "../protocol/errors.js";
import { BACKTRACKING_MS } from "../protocol/limits.js";
import { now } from "../util/clock.js";
import { lazyRequire } from "../util/lazy-require.js";
import { preview } from "./explain.js";

// JavaScript's own engine can take exponential time on a pattern such as ^(a+)+$, and quadratic time on most others.

const SPACES = String.raw`\t-\r \xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff`;
const NOT_SPACES = String.raw`\x00-\x08\x0e-\x1f!-\x9f\xa1-\u167f\u1681-\u1fff\u200b-\u2027\u202a-\u202e\u2030-\u205e\u2060-\u2fff\u3001-\ufefe\uff00-\u{10ffff}`;

/** What RE2 reads differently from JavaScript, outside a character class and inside one. */
const OUTSIDE: Record<string, string> = { "\\s": `[${SPACES}]`, "\\S": `[^${SPACES}]`, ".": "[^\\n\\r\\u2028\\u2029]" };
const INSIDE: Record<string, string> = { "\\s": SPACES, "\\S": NOT_SPACES, "\\b": "\\x08", "[": "\\[" };
/** RE2 would take a back-reference, or an escaped half of a surrogate pair, for something else. */
const MISREAD = /\\(?:[1-9k]|u[dD][89a-fA-F])/;

/** What each match adds to the time allowed, so that a long list of harmless texts never uses it up. */
const MS_PER_MATCH = 1;
const MS_PER_CHARACTER = 0.001;

const linearMatchers = new Map<string, { test(text: string): boolean } | undefined>();
let backtrack: ((pattern: string, text: string, timeout: number) => boolean) | undefined;

/** A check was given up, so it says nothing about the value. */
export class CheckAbandoned extends Error {}

/** Matches the patterns of one check: in linear time where RE2 can, and otherwise within a time limit. */
export class PatternMatcher {
  #millisecondsLeft = BACKTRACKING_MS;

  test(pattern: string, text: string): boolean {
    if (!linearMatchers.has(pattern)) linearMatchers.set(pattern, linearMatcherOf(pattern));
    return linearMatchers.get(pattern)?.test(text) ?? this.#testInTime(pattern, text);
  }

  #testInTime(pattern: string, text: string): boolean {
    backtrack ??= interruptibleEngine();
    this.#millisecondsLeft += MS_PER_MATCH + text.length * MS_PER_CHARACTER;
    const startedAt = now();
    try {
      if (this.#millisecondsLeft > 0) return backtrack(pattern, text, Math.ceil(this.#millisecondsLeft));
    } catch (error) {
      // A long text can also overflow the engine's stack.
      if (errorCode(error) !== "ERR_SCRIPT_EXECUTION_TIMEOUT" && (error as Error).name !== "RangeError") throw error;
    } finally {
      this.#millisecondsLeft -= now() - startedAt;
    }
    throw new CheckAbandoned(
      `${preview(text)} takes too long to check against the pattern ${pattern} (a call has about ${BACKTRACKING_MS} ms for such patterns)`,
    );
  }
}

function linearMatcherOf(pattern: string): { test(text: string): boolean } | undefined {
  if (MISREAD.test(pattern)) return undefined;
  const { RE2JS } = lazyRequire<typeof import("re2js")>("re2js");
  const respelt = pattern.replace(/\[((?:\\.|[^\]\\])*)\]|\\.|\./gs, (token, members: string | undefined) =>
    members === undefined ? (OUTSIDE[token] ?? token) : `[${members.replace(/\\.|\[/gs, (one) => INSIDE[one] ?? one)}]`,
  );
  try {
    return RE2JS.compile(RE2JS.translateRegExp(respelt));
  } catch {
    // RE2 has no lookaround, and no repetition over 1,000.
    return undefined;
  }
}

function interruptibleEngine(): NonNullable<typeof backtrack> {
  const { createContext, Script } = process.getBuiltinModule("node:vm");
  const context = createContext({ pattern: "", text: "" });
  const script = new Script('new RegExp(pattern, "u").test(text)');
  return (pattern, text, timeout) => script.runInContext(Object.assign(context, { pattern, text }), { timeout });
}
