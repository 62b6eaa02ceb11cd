import { basename, dirname, join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { givenStateRoot, userStateRoot } from "../core/environment/state-root.js";
import type { Secrets } from "../core/extension/secrets/secrets.js";
import { UPGRADE_MS } from "../core/protocol/limits.js";
import { describeThrown } from "../core/util/thrown.js";
import { SERVING, type Serving } from "../start/serving.js";
import { watchForChanges } from "./changes.js";
import { Journal } from "./journal.js";
import { currentRelease, readReleaseRecord } from "./layout.js";
import { clearLeftovers } from "./leftovers.js";
import { LogFile } from "./log-file.js";
import { startTelling } from "./notices.js";
import { KILLED, RunRecorder } from "./run-record.js";
import { StoredSettings } from "./stored-settings.js";
import { Upgrade, withInstallLock } from "./upgrade.js";

// What the launcher runs, as `golem-wrapper.mjs <golem.js> --name <name>`. `golem install` copies it into each release,
// so settings, logs and upgrades work whichever release of this package the extension depends on. That is also why it
// reaches the extension only through `Serving`: the extension belongs to another copy of this package.

/** No chat channel may have run while a notice was last tried. */
const TELL_AGAIN_MS = 15 * 60_000;

const releaseFolder = dirname(fileURLToPath(import.meta.url));
const [folder, release] = [dirname(releaseFolder), basename(releaseFolder)];
process.argv.splice(1, 1);
const [, bin = "", , name = ""] = process.argv;
const stateFolder = join(givenStateRoot() ?? userStateRoot(), name);

const { settings: declared = {}, needsServer } = readReleaseRecord(releaseFolder) ?? {};
const settings = new StoredSettings(stateFolder);
const fromEnvironment = Object.keys(declared).filter((setting) => settings.isInRealEnvironment(setting));
const recorder = new RunRecorder(stateFolder, { release, settingsStamp: settings.stamp, fromEnvironment });
const journal = new Journal(new LogFile(stateFolder), recorder);
const upgrade = new Upgrade(folder, release, stateFolder);
let deadline: NodeJS.Timeout | undefined;

// Until the extension serves, it has no calls to finish.
let retire = (): void => void process.kill(process.pid, "SIGTERM");
(process as NodeJS.EventEmitter).once(SERVING, (serving: Serving) => {
  retire = serving.retire;
  serving.hostStartedAt = recorder.hostStartedAt;
  journal.follow(serving);
  if (deadline) serving.events.once(needsServer ? "settled" : "registered", prove);
  serving.events.on("source-failed", (_source, message, cause) => {
    // A silent server may only be slow, as when it downloads itself.
    if (deadline && needsServer && cause !== "size" && cause !== "silence") failUpgrade(message);
  });
  if (serving.secrets) addSecrets(serving.secrets);
});

try {
  if (recorder.killed) journal.write(`exit: process ${recorder.killed}: ${KILLED}`);
  journal.write(`start: ${name}, process ${process.pid}`);
  startTelling(releaseFolder, stateFolder);
  setInterval(startTelling, TELL_AGAIN_MS, releaseFolder, stateFolder).unref();
  settings.apply();
  addSecrets(journal.secrets);
  watchForChanges({ folder, release, hasOtherSettings }, (why) => {
    console.error(`info: ${name} will finish its calls and exit, because ${why}.`);
    retire();
  });
  if (upgrade.isUnproven) await beginUpgrade();
  else prove();
  await import(pathToFileURL(bin).href);
} catch (error) {
  console.error(`golem: ${describeThrown(error)}`);
  process.exit(1);
}

/** If this process ends before `prove`, the launcher undoes the upgrade at the host's next start. */
async function beginUpgrade(): Promise<void> {
  journal.onEnd = (failure) => failure && upgrade.noteFailure(failure);
  await withInstallLock(folder, () => {
    // The host starts the launcher again, which runs the current release or undoes this one.
    if (currentRelease(folder) !== release || upgrade.hasBegun) process.exit(0);
    try {
      upgrade.begin();
    } catch (error) {
      const fix = "To upgrade with no way back, run `golem uninstall` and then `golem install`.";
      throw new Error(`its data could not be kept safe: ${describeThrown(error)}. ${fix}`);
    }
  });
  deadline = setTimeout(failUpgrade, UPGRADE_MS, `it had not registered after ${UPGRADE_MS / 60_000} minutes.`).unref();
}

function failUpgrade(reason: string): void {
  journal.noteFatal(reason);
  process.exit(1);
}

function prove(): void {
  clearTimeout(deadline);
  deadline = undefined;
  journal.onEnd = undefined;
  upgrade.finish().then(
    () => clearLeftovers(folder),
    (error) => console.error(`warning: ${name} could not clear up after its upgrade: ${describeThrown(error)}`),
  );
}

function addSecrets(secrets: Secrets): void {
  secrets.addEnvironment(process.env, declared);
  for (const [setting, value] of settings.applied)
    if (!Object.hasOwn(declared, setting)) secrets.addUndeclared(setting, value);
}

function hasOtherSettings(): boolean {
  // An exit before the upgrade is proven would undo it.
  if (journal.onEnd) return false;
  try {
    return settings.haveChanged();
  } catch (error) {
    console.error(`warning: ${name} keeps the settings that it started with: ${describeThrown(error)}`);
    return false;
  }
}
