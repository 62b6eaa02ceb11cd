import { statSync } from "node:fs";
import { join } from "node:path";
import { PYPROJECT_FILE } from "../../../installed/layout.js";
import type { RunningProcess } from "../../../installed/processes.js";
import { extensionsFolder } from "../install/layout.js";
import type { ExtensionStatus, Inspected, Problem } from "./extension-status.js";
import { hostStartedAt } from "./host-process.js";

const RESTART = "restart `golem serve`";

/** Says why extensions are not running, unless another problem already does. */
export function findStopped(extensions: Inspected[], processes: RunningProcess[]): Problem[] {
  const stopped = extensions.filter(({ status }) => status.running === false);
  if (stopped.length === 0) return [];
  const startedAt = hostStartedAt(processes);
  // The host's program may have another name, so what it has started shows it too.
  if (startedAt === undefined && !extensions.some(({ status, isKnownToHost }) => status.running || isKnownToHost))
    return [{ problem: "Golem is not running, so no extension is.", fix: "Start it: golem serve" }];
  return stopped.flatMap(({ status, isKnownToHost, cannotRun }): Problem[] => {
    const { name } = status;
    if (!isKnownToHost && startedAt !== undefined && installedAt(status) > startedAt) {
      const problem = `${name} is not running, because it was installed after Golem started.`;
      return [{ problem, fix: `Golem looks for extensions only as it starts, so ${RESTART}.` }];
    }
    if (cannotRun) return [];
    if (isKnownToHost)
      return [{ problem: `${name} is between restarts.`, fix: `Golem starts it within 30 s. If not, ${RESTART}.` }];
    return [
      {
        problem: `${name} is not running, though Golem is.`,
        fix: `If it fails as it starts, the output of \`golem serve\` says why. If that does not name it, ${RESTART}.`,
      },
    ];
  });
}

/** An upgrade of ours leaves `.venv` alone, while the host may make that of a Python extension as it starts. */
function installedAt({ name, kind }: Pick<ExtensionStatus, "name" | "kind">): number {
  const file = join(extensionsFolder(), name, kind === "node" ? ".venv" : PYPROJECT_FILE);
  return statSync(file, { throwIfNoEntry: false })?.ctimeMs ?? 0;
}
