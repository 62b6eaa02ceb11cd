import { spawn } from "node:child_process";
import { basename, dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath, pathToFileURL } from "node:url";
import { givenStateRoot, userStateRoot } from "../core/environment/state-root.js";
import { describeThrown } from "../core/util/thrown.js";
import { escapeMarkdown } from "../features/chat/markdown.js";
import { currentRelease, readReleaseRecord } from "./layout.js";
import { LogFile } from "./log-file.js";
import { describeFailedUpgrade, saveFailedUpgrade, Upgrade, withInstallLock } from "./upgrade.js";

// What the launcher runs, as `golem-undo.mjs <golem.js>`, when an unproven release has had its one start. The process
// that failed cannot do this itself, since its libraries may write to their files until the moment that it ends.

/** The extension may be the chat channel itself, which has yet to start. */
const TELL_FOR_MS = 5 * 60_000;
const RETRY_MS = 2000;
const STOPPED = "it was killed or stopped before it had registered.";

/** The part of this package's API that telling the owner needs. */
interface Sdk {
  user: { tell(text: string): Promise<void> };
  Client: { fromEnv(): { waitReady(options: { timeout: number }): Promise<void> } };
}

const program = fileURLToPath(import.meta.url);
const [folder, release] = [dirname(dirname(program)), basename(dirname(program))];
const name = basename(folder);
const stateFolder = join(givenStateRoot() ?? userStateRoot(), name);
const [, , bin = "", news] = process.argv;

try {
  await (news ? tellOwner(news) : withInstallLock(folder, undo));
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
  spawn(process.execPath, [program, bin, text], { detached: true, stdio: "ignore" }).unref();
  upgrade.switchBack();
}

async function tellOwner(text: string): Promise<void> {
  const { user, Client }: Sdk = await import(pathToFileURL(join(dirname(bin), "..", "dist", "index.js")).href);
  for (const deadline = Date.now() + TELL_FOR_MS; Date.now() < deadline; await sleep(RETRY_MS)) {
    // `waitReady` throws when the host has gone, which ends this process too.
    await Client.fromEnv().waitReady({ timeout: RETRY_MS });
    if (
      await user.tell(escapeMarkdown(text)).then(
        () => true,
        () => false,
      )
    )
      return;
  }
}
