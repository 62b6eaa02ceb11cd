import { isDeepStrictEqual } from "node:util";
import { encodeWithin } from "../../protocol/encode.js";
import { setOwn } from "../../protocol/json.js";
import { CALLBACK_BODY_BYTES } from "../../protocol/limits.js";
import { ownMember } from "../../protocol/natives.js";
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

  async function settle(view: ToolCall): Promise<Attempt> {
    const rewritten = rewriteOf(asArguments(call.name, view.args));
    const final = rewritten ? await prepareAttempt(call, rewritten) : { args: view.args, meta: {} };
    // Facts about arguments that have since been rewritten no longer hold.
    const kept = Object.entries(view.meta ?? {}).filter(([key]) => !rewritten || !backfilled.includes(key));
    // A copy of the arguments, so that middleware cannot change them between the permission and the run.
    return { args: copyOf(final.args), meta: { ...Object.fromEntries(kept), ...final.meta } };
  }

  async function runFrom(index: number, view: ToolCall): Promise<unknown> {
    try {
      const wrap = middleware[index];
      return await (wrap ? wrap(view, (onward = view) => runFrom(index + 1, onward)) : next(await settle(view)));
    } catch (error) {
      throw asToolError(call.name, error, call);
    }
  }
  return runFrom(0, call.view(accepted));
};

function snapshotOf(args: Arguments): unknown {
  return encodeWithin(args, CALLBACK_BODY_BYTES).json;
}

function copyOf(args: Arguments): Arguments {
  return Object.getPrototypeOf(args) === Object.prototype ? { ...args } : args;
}

/**
 * Remembers accepted arguments. The function that it returns gives the input to accept afresh when middleware has
 * changed them, in place or not. Untouched keys come from the original input, so no transform is applied twice.
 */
function watchForRewrite(input: Arguments, accepted: Arguments): (current: Arguments) => Arguments | undefined {
  const before = snapshotOf(accepted);
  const originals = { ...accepted };
  return (current) => {
    const after = snapshotOf(current);
    const changed = Object.keys({ ...originals, ...current }).filter(
      (key) =>
        !isDeepStrictEqual(ownMember(before, key), ownMember(after, key)) ||
        !isDeepStrictEqual(ownMember(originals, key), ownMember(current, key)),
    );
    if (changed.length === 0) return undefined;
    const rewritten = { ...input };
    for (const key of changed) setOwn(rewritten, key, ownMember(current, key));
    return rewritten;
  };
}
