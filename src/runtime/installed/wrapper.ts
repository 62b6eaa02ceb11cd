import { basename, dirname, join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { SERVING, type Serving } from "../lifecycle/serving.js";
import { isSecret } from "../manifest/settings.js";
import { givenStateRoot, userStateRoot } from "../manifest/state-root.js";
import { describeThrown } from "../util/thrown.js";
import { watchForChanges } from "./changes.js";
import { Journal } from "./journal.js";
import { readReleaseRecord } from "./layout.js";
import { clearLeftovers } from "./leftovers.js";
import { LogFile } from "./log-file.js";
import { KILLED, RunRecorder } from "./run-record.js";
import { isHidden, StoredSettings } from "./stored-settings.js";

// What the launcher runs, as `golem-wrapper.mjs <golem.js> --name <name>`. `golem install` copies it into each release,
// so settings, logs and upgrades work whichever release of this package the extension depends on. That is also why it
// must not import `runningExtension`, which belongs to the extension's own copy.

/** To hide an undeclared value as short as `1` or `true` would only garble the log. */
const PLAIN_LENGTH = 7;

const releaseFolder = dirname(fileURLToPath(import.meta.url));
const [folder, release] = [dirname(releaseFolder), basename(releaseFolder)];
process.argv.splice(1, 1);
const [, bin = "", , name = ""] = process.argv;
const stateFolder = join(givenStateRoot() ?? userStateRoot(), name);

const declared = readReleaseRecord(releaseFolder)?.settings ?? {};
const settings = new StoredSettings(stateFolder);
const fromEnvironment = Object.keys(declared).filter((setting) => settings.isInRealEnvironment(setting));
const recorder = new RunRecorder(stateFolder, { release, settingsStamp: settings.stamp, fromEnvironment });
const journal = new Journal(new LogFile(stateFolder), recorder);

// The first release can only be stopped, which gives its calls a few seconds.
let retire = (): void => void process.kill(process.pid, "SIGTERM");
(process as NodeJS.EventEmitter).once(SERVING, (serving: Serving) => {
  retire = serving.retire;
  journal.follow(serving);
});

try {
  if (recorder.killed) journal.write(`exit: process ${recorder.killed}: ${KILLED}`);
  journal.write(`start: ${name}, process ${process.pid}`);
  for (const setting of ["GOLEM_TOKEN", ...fromEnvironment, ...settings.apply()]) {
    const value = process.env[setting] ?? "";
    const mayBeSecret = isHidden(setting, declared) && value.length > PLAIN_LENGTH;
    if (mayBeSecret || isSecret(setting, declared)) journal.secrets.add(value);
  }
  watchForChanges({ folder, release, hasOtherSettings }, (why) => {
    console.error(`info: ${name} will finish its calls and exit, because ${why}.`);
    retire();
  });
  void clearLeftovers(folder);
  await import(pathToFileURL(bin).href);
} catch (error) {
  console.error(`golem: ${describeThrown(error)}`);
  process.exit(1);
}

function hasOtherSettings(): boolean {
  try {
    return settings.haveChanged();
  } catch (error) {
    console.error(`warning: ${name} keeps the settings that it started with: ${describeThrown(error)}`);
    return false;
  }
}
