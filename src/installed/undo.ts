import { basename, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { givenStateRoot, userStateRoot } from "../core/environment/state-root.js";
import { describeThrown } from "../core/util/thrown.js";
import { currentRelease, readReleaseRecord } from "./layout.js";
import { LogFile } from "./log-file.js";
import { leaveNotice, startTelling } from "./notices.js";
import { describeFailedUpgrade, saveFailedUpgrade, Upgrade, withInstallLock } from "./upgrade.js";

// What the launcher runs, as `golem-undo.mjs`, when an unproven release has had its one start. The process
// that failed cannot do this itself, since its libraries may write to their files until the moment that it ends.

const STOPPED = "it was killed or stopped before it had registered.";

const program = fileURLToPath(import.meta.url);
const [folder, release] = [dirname(dirname(program)), basename(dirname(program))];
const name = basename(folder);
const stateFolder = join(givenStateRoot() ?? userStateRoot(), name);

try {
  await withInstallLock(folder, undo);
  process.exit(0);
} catch (error) {
  console.error(`golem: the upgrade of ${name} could not be undone: ${describeThrown(error)}`);
  process.exit(1);
}

function undo(): void {
  const upgrade = new Upgrade(folder, release, stateFolder);
  // A later install has come meanwhile, and sees to the data itself.
  if (currentRelease(folder) !== release || !upgrade.isUnproven) return;
  const record = readReleaseRecord(join(folder, release));
  const failed = {
    version: record?.version ?? "a new version",
    isRollback: record?.rollback && true,
    time: new Date().toISOString(),
    reason: upgrade.failure ?? STOPPED,
    keptIn: upgrade.restoreData(),
  };
  const text = describeFailedUpgrade(name, failed);
  try {
    saveFailedUpgrade(stateFolder, failed);
  } catch {
    // On a full disk, the release before must still run.
  }
  console.error(`warning: ${text}`);
  const log = new LogFile(stateFolder);
  for (const line of `warning: ${text}`.split("\n")) log.write(line);
  // The release before takes this process's place, and may be too old to know of any of this.
  leaveNotice(stateFolder, "failed-upgrade");
  startTelling(dirname(program), stateFolder);
  upgrade.switchBack();
}
