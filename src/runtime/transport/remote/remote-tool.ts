import { setTimeout as sleep } from "node:timers/promises";
import { refuseEndlessChain } from "../../call/call.js";
import { callable, type Perform, type StreamingInvocation } from "../../call/tool-run.js";
import type { Arguments, Callable } from "../../call/types.js";
import { type HostAddress, hostAddressFromEnv } from "../../client/address.js";
import { Client } from "../../client/client.js";
import { didYouMean } from "../../manifest/nearest.js";
import { ToolError } from "../../protocol/errors.js";
import { describeThrown } from "../../util/thrown.js";
import { describeTools, toolUrl } from "./directory.js";
import { neverRan } from "./envelope.js";
import { identity, requireGrant } from "./grants.js";
import { send, type Target } from "./send.js";

/** The host starts an extension again after a second, and then it has to load. */
const RESTART_WAIT_MS = 5000;
const RETRY_MS = 100;
const NEEDS_HOST = " It is found through a host; with no Golem, run both extensions under one `golem dev`.";

/** By host and name. `undefined` is a tool that was seen once, and must be looked up again. */
const targets = new Map<string, Target | undefined>();

/**
 * Another extension's tool, which needs a grant in `golem.uses`. The types are your word: nothing is checked before
 * sending. A Python tool's result is text.
 */
export function remoteTool<Args = Arguments, Result = unknown>(name: string): Callable<Args, Result> {
  return callable((other = name) => grantedPerformer(other));
}

export function grantedPerformer(name: string): Perform {
  return async (args, invocation) => {
    let address: HostAddress;
    let extension: string;
    try {
      const { name: ownName, uses } = identity();
      requireGrant(name, uses);
      address = hostAddressFromEnv();
      extension = ownName;
    } catch (error) {
      throw error instanceof ToolError ? error : unavailable(name, error);
    }
    const { origin, chain } = invocation.caller;
    // A call from outside any tool, such as a channel's, still comes from this extension.
    invocation.caller = { origin, chain: chain.length > 0 ? chain : [{ extension }] };
    return callRemote(address, name, args, invocation);
  };
}

/** Tries again only where the call is sure not to have run. */
export async function callRemote(
  address: HostAddress,
  name: string,
  args: unknown,
  invocation: StreamingInvocation,
): Promise<unknown> {
  refuseEndlessChain(invocation.caller, name);
  const { cancellation } = invocation;
  const key = `${address.url} ${name}`;
  const deadline = Date.now() + RESTART_WAIT_MS;
  for (let attempt = 0; ; attempt++) {
    let target = targets.get(key);
    try {
      if (cancellation.reason) throw cancellation.reason;
      target ??= await cancellation.race(findTarget(address, name));
      targets.set(key, target);
      return await send(target, args, invocation);
    } catch (error) {
      if (cancellation.reason) throw cancellation.reason;
      const isMissing = !target && error instanceof ToolError && error.kind === "not_found";
      const isTooLate = Date.now() > deadline;
      if (error instanceof ToolError && !(isMissing && targets.has(key) && !isTooLate)) {
        if (isMissing) targets.delete(key);
        throw error;
      }
      targets.set(key, undefined);
      if (target && !neverRan(error)) throw unavailable(name, error, " It may have run, so it was not sent again.");
      if (isTooLate) throw unavailable(name, error);
      if (attempt > 0) await sleep(RETRY_MS);
    }
  }
}

async function findTarget({ url, token }: HostAddress, name: string): Promise<Target> {
  const extensions = await new Client(url, token)
    .extensions()
    .catch((error) => Promise.reject(unavailable(name, error, NEEDS_HOST)));
  const owner = extensions.find(({ tools }) => tools?.some((tool) => tool.name === name));
  if (!owner) {
    const all = extensions.flatMap(({ tools = [] }) => tools.map((tool) => tool.name));
    throw new ToolError(`no running extension has a tool named ${name}.${didYouMean(name, all)}`, {
      kind: "not_found",
    });
  }
  const [surface] = await describeTools(owner, { only: name, token });
  return { name, url: toolUrl(owner.callback_url, name), token, streams: surface?.streams };
}

function unavailable(name: string, cause: unknown, note = ""): ToolError {
  return new ToolError(`cannot reach ${name}: ${describeThrown(cause)}.${note}`, { kind: "unavailable", cause });
}
