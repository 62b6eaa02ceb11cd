import type { ResolvedTool } from "../catalog/resolve.js";
import { runningExtension } from "../extension/extension.js";
import { acceptArguments, asArguments, fitArguments, watchForRewrite } from "./arguments.js";
import { type Frame, type Invocation, inFrame, refuseEndlessChain } from "./call.js";
import { asToolError, timedOut } from "./failures.js";
import type { Lock } from "./lock.js";
import { judge, obtainApproval } from "./permissions.js";
import { takeStdin } from "./stdin.js";
import { lockAndRun } from "./steps/run.js";
import type { Approve, Arguments, Middleware, ToolCall } from "./types.js";

/** What a tool set adds to each of its calls. */
export interface Policy {
  middleware: readonly Middleware[];
  approve: Approve | undefined;
  approveTimeout: number;
  lock: Lock;
}

/**
 * Repair and validate, backfill, middleware, permission, lock, run. Gives the result or a promise of it, and fails
 * with a `ToolError` either way. Where the middle steps have nothing to do, they cost nothing.
 */
export function runPipeline(tool: ResolvedTool, given: unknown, invocation: Invocation, policy: Policy): unknown {
  refuseEndlessChain(invocation.caller, tool.name);
  const { validate, backfill, streams, concurrencySafe } = tool.options;
  const input = streams ? takeStdin(tool.name, streams, given, invocation) : asArguments(tool.name, given);
  const hasHooks = tool.library || validate || backfill || typeof concurrencySafe === "function";
  if (hasHooks || policy.middleware.length > 0 || tool.standing.always !== "allow") {
    return runWithHooks(tool, input, invocation, policy);
  }
  return lockAndRun(tool, fitArguments(tool.name, tool.input, input), invocation, policy.lock);
}

async function runWithHooks(
  tool: ResolvedTool,
  input: Arguments,
  invocation: Invocation,
  policy: Policy,
): Promise<unknown> {
  const { caller, cancellation } = invocation;
  const frame: Frame = { tool: tool.name, caller, cancellation, hold: invocation.parentHold, finished: false };

  // Hooks can hang too, so the time limit also watches them. It rests while a step with a limit of its own runs.
  let watchdog: NodeJS.Timeout | undefined;
  let resting = 0;
  const watch = (): void => {
    if (resting > 0 || frame.finished) return;
    watchdog = setTimeout(() => cancellation.cancel(timedOut(tool.name, tool.timeout)), tool.timeout);
  };

  async function prepare(from: Arguments): Promise<ToolCall> {
    const args = await acceptArguments(tool, from);
    const meta = (await tool.options.backfill?.(args)) ?? {};
    return {
      name: tool.name,
      args,
      meta,
      caller,
      get signal() {
        return cancellation.signal;
      },
    };
  }

  async function permitAndRun(call: ToolCall): Promise<unknown> {
    const verdict = await judge(tool.standing, tool.options, call);
    resting++;
    clearTimeout(watchdog);
    try {
      const approve = policy.approve ?? runningExtension.askTerminal;
      if (verdict === "ask") await obtainApproval({ approve, timeout: policy.approveTimeout }, call);
      return await lockAndRun(tool, call.args, invocation, policy.lock);
    } finally {
      resting--;
      watch();
    }
  }

  async function throughMiddleware(): Promise<unknown> {
    const accepted = await prepare(input);
    if (policy.middleware.length === 0) return permitAndRun(accepted);
    const rewriteOf = watchForRewrite(input, accepted.args);
    const backfilled = Object.keys(accepted.meta);
    const step = async (index: number, call: ToolCall): Promise<unknown> => {
      try {
        const middleware = policy.middleware[index];
        if (middleware) return await middleware(call, (next = call) => step(index + 1, next));
        const rewritten = rewriteOf(asArguments(tool.name, call.args));
        const final = rewritten ? await prepare(rewritten) : { ...accepted, args: call.args, meta: {} };
        // Facts about arguments that have since been rewritten no longer hold.
        const kept = Object.entries(call.meta ?? {}).filter(([key]) => !rewritten || !backfilled.includes(key));
        const meta = { ...Object.fromEntries(kept), ...final.meta };
        // A copy of the arguments, so that middleware cannot change them between the permission and the run.
        return await permitAndRun({ ...final, args: copyOf(final.args), meta });
      } catch (error) {
        throw asToolError(tool.name, error);
      }
    };
    return step(0, accepted);
  }

  watch();
  try {
    return await cancellation.race(inFrame(frame, throughMiddleware));
  } catch (error) {
    throw asToolError(tool.name, error);
  } finally {
    frame.finished = true;
    clearTimeout(watchdog);
  }
}

function copyOf(args: Arguments): Arguments {
  return Object.getPrototypeOf(args) === Object.prototype ? { ...args } : args;
}
