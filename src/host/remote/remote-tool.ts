import { setTimeout as sleep } from "node:timers/promises";
import { refuseEndlessChain, refuseMocked } from "../../core/call/caller.js";
import { asToolError, blame } from "../../core/call/failures.js";
import { type CallHandler, callable, type StreamingRequest } from "../../core/call/tool-run.js";
import type { Arguments, Callable } from "../../core/call/types.js";
import { ToolError } from "../../core/protocol/errors.js";
import { didYouMean } from "../../core/util/nearest.js";
import { describeThrown } from "../../core/util/thrown.js";
import { type HostAddress, hostAddressFromEnv } from "../client/address.js";
import { Client } from "../client/client.js";
import { describeTools, hasSearch, toolUrl } from "./directory.js";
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
 * Lets your code call a tool of another extension. Its name must be listed under `golem.uses` in package.json. You
 * state the types of the arguments and the result yourself, and nothing checks that they are right. The result of a
 * Python tool is always text.
 * @example
 * const greet = remoteTool<{ name: string }, string>("greet");
 * const greeting = await greet.call({ name: "Ada" });
 */
export function remoteTool<Args = Arguments, Result = unknown>(name: string): Callable<Args, Result> {
  return callable((other = name) => grantedHandler(other));
}

export function grantedHandler(name: string): CallHandler {
  return async (args, request) => {
    let address: HostAddress;
    let extension: string;
    try {
      const { name: ownName, uses } = identity();
      requireGrant(name, uses);
      address = hostAddressFromEnv();
      extension = ownName;
    } catch (error) {
      throw blame(name, error instanceof ToolError ? error : unavailable(name, error));
    }
    const { origin, chain } = request.caller;
    // A call from outside any tool, such as a channel's, still comes from this extension.
    request.caller = { origin, chain: chain.length > 0 ? chain : [{ extension }] };
    return callRemote(address, name, args, request);
  };
}

export function callRemote(
  address: HostAddress,
  name: string,
  args: unknown,
  request: StreamingRequest,
): Promise<unknown> {
  return sendWithRetries(address, name, args, request).catch((error) => Promise.reject(asToolError(name, error)));
}

/** Tries again only where the call is sure not to have run. */
async function sendWithRetries(
  address: HostAddress,
  name: string,
  args: unknown,
  request: StreamingRequest,
): Promise<unknown> {
  refuseEndlessChain(request.caller, name);
  refuseMocked(request.parent, name);
  const { cancellation } = request;
  const key = `${address.url} ${name}`;
  const deadline = Date.now() + RESTART_WAIT_MS;
  for (let attempt = 0; ; attempt++) {
    let target = targets.get(key);
    try {
      if (cancellation.reason) throw cancellation.reason;
      target ??= await cancellation.race(findTarget(address, name));
      targets.set(key, target);
      return await send(target, args, request);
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
    for (const other of extensions.filter(hasSearch)) {
      const [hidden] = await describeTools(other, { only: name, token }).catch(() => []);
      if (hidden) return { name, url: toolUrl(other.callback_url, name), token, streams: hidden.streams };
    }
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
