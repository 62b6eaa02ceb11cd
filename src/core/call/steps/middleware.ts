import { isDeepStrictEqual } from "node:util";
import { encodeWithin } from "../../protocol/encode.js";
import { isStructured, setOwn } from "../../protocol/json.js";
import { CALLBACK_BODY_BYTES } from "../../protocol/limits.js";
import { ownMember } from "../../protocol/natives.js";
import { asArguments } from "../arguments.js";
import type { Result, Step } from "../call.js";
import { asToolError } from "../failures.js";
import type { Part } from "../results/parts.js";
import type { Arguments, ToolCall } from "../types.js";
import { prepareAttempt } from "./validate.js";

/** Runs the tool set's middleware, and validates again whatever it has rewritten. */
export const applyMiddleware: Step = (call, accepted, next) => {
  const { middleware } = call.tools.policy;
  if (middleware.length === 0) return next(accepted);
  const rewriteOf = watchForRewrite(accepted.input ?? {}, accepted.args);
  const backfilled = Object.keys(accepted.meta);

  /** What the tool wants shown for a value holds only if middleware returns that very value. */
  let shownFor: Map<unknown, Part[]> | undefined;

  /** The arguments are copied, so that middleware cannot change them between the permission and the run. */
  function runRest(view: ToolCall): Promise<Result> {
    const rewritten = rewriteOf(asArguments(call.name, view.args));
    if (!rewritten) return next({ ...accepted, args: copyOf(view.args), meta: { ...view.meta } });
    return prepareAttempt(call, rewritten).then(({ args, meta }) => {
      // Facts about arguments that have since been rewritten no longer hold.
      const kept = Object.entries(view.meta ?? {}).filter(([key]) => !backfilled.includes(key));
      return next({
        ...accepted,
        args: copyOf(args),
        meta: { ...Object.fromEntries(kept), ...meta },
        input: rewritten,
      });
    });
  }

  function toValue({ value, shown }: Result): unknown {
    if (shown) shownFor = (shownFor ?? new Map()).set(value, shown);
    return value;
  }

  function fail(error: unknown): Promise<never> {
    return Promise.reject(asToolError(call, error));
  }

  function runFrom(index: number, view: ToolCall): Promise<unknown> {
    try {
      const wrap = middleware[index];
      if (!wrap) return runRest(view).then(toValue, fail);
      return Promise.resolve(wrap(view, (onward = view) => runFrom(index + 1, onward))).catch(fail);
    } catch (error) {
      return fail(error);
    }
  }
  return runFrom(0, call.view(accepted)).then((value) => ({ value, shown: shownFor?.get(value) }));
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
