import { isDeepStrictEqual } from "node:util";
import { encodeWithin } from "../../protocol/encode.js";
import { isStructured, setOwn } from "../../protocol/json.js";
import { CALLBACK_BODY_BYTES } from "../../protocol/limits.js";
import { ownMember } from "../../protocol/natives.js";
import { type Awaitable, andThen } from "../../util/and-then.js";
import { asArguments } from "../arguments.js";
import type { Attempt, Step } from "../call.js";
import { asToolError } from "../failures.js";
import type { Arguments, ToolCall } from "../types.js";
import { prepareAttempt } from "./validate.js";

/** Runs the tool set's middleware, and validates again whatever it has rewritten. */
export const applyMiddleware: Step = (call, accepted, next) => {
  const { middleware } = call.tools.policy;
  if (middleware.length === 0) return next(accepted);
  const rewriteOf = watchForRewrite(accepted.input ?? {}, accepted.args);
  const backfilled = Object.keys(accepted.meta);

  function settle(view: ToolCall): Awaitable<Attempt> {
    const rewritten = rewriteOf(asArguments(call.name, view.args));
    // A copy of the arguments, so that middleware cannot change them between the permission and the run.
    if (!rewritten) return { args: copyOf(view.args), meta: { ...view.meta }, input: accepted.input };
    return andThen(prepareAttempt(call, rewritten), ({ args, meta }) => {
      // Facts about arguments that have since been rewritten no longer hold.
      const kept = Object.entries(view.meta ?? {}).filter(([key]) => !backfilled.includes(key));
      return { args: copyOf(args), meta: { ...Object.fromEntries(kept), ...meta }, input: rewritten };
    });
  }

  function fail(error: unknown): Promise<never> {
    return Promise.reject(asToolError(call.name, error, call));
  }

  function runFrom(index: number, view: ToolCall): Promise<unknown> {
    try {
      const wrap = middleware[index];
      const result = wrap ? wrap(view, (onward = view) => runFrom(index + 1, onward)) : andThen(settle(view), next);
      return Promise.resolve(result).catch(fail);
    } catch (error) {
      return fail(error);
    }
  }
  return runFrom(0, call.view(accepted));
};

function snapshotOf(args: Arguments): unknown {
  return encodeWithin(args, CALLBACK_BODY_BYTES).json;
}

function differs(one: unknown, other: unknown): boolean {
  return !Object.is(one, other) && !isDeepStrictEqual(one, other);
}

function copyOf(args: Arguments): Arguments {
  return Object.getPrototypeOf(args) === Object.prototype ? { ...args } : args;
}

/**
 * Remembers accepted arguments. The function that it returns gives the input to accept afresh when middleware has
 * changed them, in place or not. Untouched keys come from the original input, so no transform is applied twice.
 */
function watchForRewrite(input: Arguments, accepted: Arguments): (current: Arguments) => Arguments | undefined {
  const originals = { ...accepted };
  // Only an object can be changed in place, and a snapshot is the dearest part of this.
  const isFlat = !Object.values(originals).some(isStructured);
  const before = isFlat ? {} : snapshotOf(accepted);
  return (current) => {
    const after = isFlat ? {} : snapshotOf(current);
    const changed = Object.keys({ ...originals, ...current }).filter(
      (key) =>
        differs(ownMember(before, key), ownMember(after, key)) ||
        differs(ownMember(originals, key), ownMember(current, key)),
    );
    if (changed.length === 0) return undefined;
    const rewritten = { ...input };
    for (const key of changed) setOwn(rewritten, key, ownMember(current, key));
    return rewritten;
  };
}
