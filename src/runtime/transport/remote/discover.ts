import { asArguments, fitArguments } from "../../call/arguments.js";
import { asToolError } from "../../call/failures.js";
import { takeStdin } from "../../call/stdin.js";
import { callable, type Perform } from "../../call/tool-run.js";
import type { Callable, ToolSurface } from "../../call/types.js";
import { Client } from "../../client/client.js";
import { warn } from "../../extension/log.js";
import { byName, matchesAny } from "../../protocol/names.js";
import { describeThrown } from "../../util/thrown.js";
import { describeTools } from "./directory.js";
import { identity } from "./grants.js";
import { grantedPerformer } from "./remote-tool.js";

/** A tool of another extension as it was when discovered. Its calls are validated before they are sent. */
export interface DiscoveredTool extends ToolSurface, Callable {
  extension: string;
}

/** A snapshot of the other extensions' tools that `golem.uses` grants, sorted by name. */
export async function discoverTools(): Promise<DiscoveredTool[]> {
  const { name: ownName, uses } = identity();
  const isGranted = ({ name }: { name: string }): boolean => matchesAny(uses, name);
  const others = (await Client.fromEnv().extensions()).filter(
    ({ name, tools }) => name !== ownName && tools?.some(isGranted),
  );
  const found = await Promise.all(
    others.map(async (registration) => {
      const surfaces = await describeTools(registration).catch((error) => {
        warn(`discovery left out ${registration.name}, which does not answer: ${describeThrown(error)}`);
        return [];
      });
      return surfaces.filter(isGranted).map((surface) => ({
        ...surface,
        extension: registration.name,
        ...callable((name = surface.name) => validatingPerformer(name, surface)),
      }));
    }),
  );
  return found.flat().sort(byName);
}

function validatingPerformer(name: string, { input, streams }: ToolSurface): Perform {
  return async (given, invocation) => {
    try {
      const args = streams ? takeStdin(name, streams, given, invocation) : asArguments(name, given);
      return await grantedPerformer(name)(fitArguments(name, input, args), invocation);
    } catch (error) {
      throw asToolError(name, error);
    }
  };
}
