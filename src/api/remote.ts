import { asArguments, fitArguments } from "../core/call/arguments.js";
import { asToolError, blame } from "../core/call/failures.js";
import { takeStdin } from "../core/call/stdin.js";
import type { CallHandler } from "../core/call/tool-run.js";
import { callable } from "../core/call/tool-run.js";
import type { Arguments, Callable, ToolSurface } from "../core/call/types.js";
import { findUp } from "../core/environment/package-json.js";
import { jobOf } from "../core/extension/call-path.js";
import type { Declared, Extension } from "../core/extension/extension.js";
import { ToolError } from "../core/protocol/errors.js";
import { byName, matchesAny } from "../core/protocol/names.js";
import { describeThrown } from "../core/util/thrown.js";
import type { HostAddress } from "../host/client/address.js";
import { callRemote, unreachable } from "../host/remote/call.js";
import { describeTools, hasSearch } from "../host/remote/directory.js";
import { readPartialManifest } from "../start/manifest/manifest.js";
import { currentExtension } from "./ambient.js";

/**
 * Lets your code call a tool of another extension. Its name must be listed under `golem.uses` in package.json. You
 * state the types of the arguments and the result yourself, and nothing checks that they are right. The result of a
 * Python tool is always text.
 * @example
 * const greet = remoteTool<{ name: string }, string>("greet");
 * const greeting = await greet.call({ name: "Ada" });
 */
export function remoteTool<Args = Arguments, Result = unknown>(name: string): Callable<Args, Result> {
  return callable((other = name) => asJob(other, handlerOf(other)));
}

/** A tool of another extension, as it was when it was found. Its arguments are validated before a call is sent. */
export interface DiscoveredTool extends ToolSurface, Callable {
  /** The name of the extension that has the tool. */
  extension: string;
}

/**
 * Lists the tools of other running extensions that `golem.uses` lets this one call, sorted by name. The list does not
 * update itself.
 * @example
 * for (const { extension, name, description } of await discoverTools()) console.log(extension, name, description);
 */
export async function discoverTools(): Promise<DiscoveredTool[]> {
  const extension = currentExtension();
  const { name: ownName, uses } = identityOf(extension);
  const isGranted = ({ name }: { name: string }): boolean => matchesAny(uses, name);
  const others = (await extension.client.extensions()).filter(
    (other) => other.name !== ownName && (other.tools?.some(isGranted) || hasSearch(other)),
  );
  const found = await Promise.all(
    others.map(async (registration) => {
      const surfaces = await describeTools(registration, extension.host).catch((error) => {
        extension.log.warn(`discovery left out ${registration.name}, which does not answer: ${describeThrown(error)}`);
        return [];
      });
      return surfaces.filter(isGranted).map((surface) => ({
        ...surface,
        extension: registration.name,
        ...callable((name = surface.name) => asJob(name, validatingHandler(name, surface))),
      }));
    }),
  );
  return found.flat().sort(byName);
}

/** The call may be refused here, or go to an extension that reports nothing, so this one tells of it. */
function asJob(name: string, handler: CallHandler): CallHandler {
  return (args, request) => {
    const job = jobOf("sent", name, args, request.parent);
    request.remoteParent = job.path;
    const ended = handler(args, request);
    currentExtension().events.emit("job-began", job, ended);
    return ended;
  };
}

function validatingHandler(name: string, { input, streams }: ToolSurface): CallHandler {
  return async (given, request) => {
    try {
      const args = streams ? takeStdin(name, streams, given, request) : asArguments(name, given);
      return await handlerOf(name)(fitArguments(name, input, args), request);
    } catch (error) {
      throw asToolError({ extension: currentExtension(), name }, error);
    }
  };
}

/** A script that `golem` did not start goes by the package that it runs in. */
function identityOf({ manifest }: Extension): Declared {
  return manifest.name ? manifest : readPartialManifest(findUp(process.cwd(), "package.json") ?? ".");
}

function handlerOf(name: string): CallHandler {
  return async (args, request) => {
    const extension = currentExtension();
    let identity: Declared;
    let address: HostAddress;
    try {
      identity = identityOf(extension);
      requireGrant(name, identity.uses);
      address = extension.host;
    } catch (error) {
      throw blame(name, error instanceof ToolError ? error : unreachable(name, error));
    }
    const { origin, chain } = request.caller;
    // A call from outside any tool, such as a channel's, still comes from this extension.
    request.caller = { origin, chain: chain.length > 0 ? chain : [{ extension: identity.name }] };
    return callRemote({ extension, address, name }, args, request);
  };
}

function requireGrant(tool: string, uses: string[] | undefined): void {
  if (matchesAny(uses, tool)) return;
  const fix = `Add ${JSON.stringify(tool)} to "golem.uses" in package.json.`;
  throw new ToolError(`calling ${tool} was denied: this extension has no grant for it. ${fix}`, { kind: "denied" });
}
