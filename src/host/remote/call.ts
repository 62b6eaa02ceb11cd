import { setTimeout as sleep } from "node:timers/promises";
import { refuseEndlessChain, refuseMocked } from "../../core/call/caller.js";
import { asToolError } from "../../core/call/failures.js";
import type { StreamingRequest } from "../../core/call/tool-run.js";
import type { Extension } from "../../core/extension/extension.js";
import { ToolError } from "../../core/protocol/errors.js";
import { didYouMean } from "../../core/util/nearest.js";
import { describeThrown } from "../../core/util/thrown.js";
import type { HostAddress } from "../client/address.js";
import { Client } from "../client/client.js";
import { describeTools, hasSearch, toolUrl } from "./directory.js";
import { neverRan } from "./envelope.js";
import { send, type Target } from "./send.js";

const RETRY_MS = 100;
const NEEDS_HOST = " It is found through a host; with no Golem, run both extensions under one `golem dev`.";

/** By host and name. `undefined` is a tool that was seen once, and must be looked up again. */
const targets = new Map<string, Target | undefined>();

interface RemoteTool {
  /** The extension that makes the call. */
  extension: Extension;
  /** Of the host that lists the tool. */
  address: HostAddress;
  name: string;
}

export function callRemote(tool: RemoteTool, args: unknown, request: StreamingRequest): Promise<unknown> {
  return sendWithRetries(tool, args, request).catch((error) => Promise.reject(asToolError(tool, error)));
}

/** Tries again only where the call is sure not to have run. */
async function sendWithRetries(
  { extension, address, name }: RemoteTool,
  args: unknown,
  request: StreamingRequest,
): Promise<unknown> {
  refuseEndlessChain(request.caller, name);
  refuseMocked(request.parent, name);
  const { cancellation } = request;
  const key = `${address.url} ${name}`;
  const deadline = Date.now() + extension.limits.restart;
  for (let attempt = 0; ; attempt++) {
    let target = targets.get(key);
    try {
      if (cancellation.reason) throw cancellation.reason;
      target ??= await cancellation.race(findTarget(address, name));
      targets.set(key, target);
      return await send(extension, target, args, request);
    } catch (error) {
      if (cancellation.reason) throw cancellation.reason;
      const isMissing = !target && error instanceof ToolError && error.kind === "not_found";
      const isTooLate = Date.now() > deadline;
      if (error instanceof ToolError && !(isMissing && targets.has(key) && !isTooLate)) {
        if (isMissing) targets.delete(key);
        throw error;
      }
      targets.set(key, undefined);
      if (target && !neverRan(error)) throw unreachable(name, error, " It may have run, so it was not sent again.");
      if (isTooLate) throw unreachable(name, error);
      if (attempt > 0) await sleep(RETRY_MS);
    }
  }
}

async function findTarget({ url, token }: HostAddress, name: string): Promise<Target> {
  const extensions = await new Client(url, token)
    .extensions()
    .catch((error) => Promise.reject(unreachable(name, error, NEEDS_HOST)));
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

export function unreachable(name: string, cause: unknown, note = ""): ToolError {
  return new ToolError(`cannot reach ${name}: ${describeThrown(cause)}.${note}`, { kind: "unavailable", cause });
}
