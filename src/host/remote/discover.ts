import { asArguments, fitArguments } from "../../core/call/arguments.js";
import { asToolError } from "../../core/call/failures.js";
import { takeStdin } from "../../core/call/stdin.js";
import { type CallHandler, callable } from "../../core/call/tool-run.js";
import type { Callable, ToolSurface } from "../../core/call/types.js";
import { log } from "../../core/extension/log.js";
import { byName, matchesAny } from "../../core/protocol/names.js";
import { describeThrown } from "../../core/util/thrown.js";
import { Client } from "../client/client.js";
import { describeTools, hasSearch } from "./directory.js";
import { identity } from "./grants.js";
import { grantedHandler } from "./remote-tool.js";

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
  const { name: ownName, uses } = identity();
  const isGranted = ({ name }: { name: string }): boolean => matchesAny(uses, name);
  const others = (await Client.fromEnv().extensions()).filter(
    (other) => other.name !== ownName && (other.tools?.some(isGranted) || hasSearch(other)),
  );
  const found = await Promise.all(
    others.map(async (registration) => {
      const surfaces = await describeTools(registration).catch((error) => {
        log.warn(`discovery left out ${registration.name}, which does not answer: ${describeThrown(error)}`);
        return [];
      });
      return surfaces.filter(isGranted).map((surface) => ({
        ...surface,
        extension: registration.name,
        ...callable((name = surface.name) => validatingHandler(name, surface)),
      }));
    }),
  );
  return found.flat().sort(byName);
}

function validatingHandler(name: string, { input, streams }: ToolSurface): CallHandler {
  return async (given, request) => {
    try {
      const args = streams ? takeStdin(name, streams, given, request) : asArguments(name, given);
      return await grantedHandler(name)(fitArguments(name, input, args), request);
    } catch (error) {
      throw asToolError(name, error);
    }
  };
}
