import { join } from "node:path";
import { execa, execaSync } from "execa";
import { onTestFinished } from "vitest";
import { BIN, temporaryFolder } from "../../support/project.js";

const works = ([program, ...args]) => !execaSync(program, args, { reject: false }).failed;

/** Root writes anywhere, until it gives that up. */
const OBEYING_MODES = process.getuid() === 0 ? ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-all"] : ["env"];
const OWN_MOUNTS = ["unshare", "--map-root-user", "--mount"];

export const canObeyModes = works([...OBEYING_MODES, "true"]);
export const canMount = works([...OWN_MOUNTS, "mount", "-t", "tmpfs", "tmpfs", temporaryFolder()]);

function golemUnder(user, [program, ...prefix], args, bin = BIN) {
  return user.run(program, [...prefix, process.execPath, bin, ...args]);
}

export async function makeReadOnly(folder) {
  await execa("chmod", ["-R", "a-w", folder]);
  onTestFinished(() => execa("chmod", ["-R", "u+w", folder]));
}

export function golemObeyingModes(user, args, bin) {
  return golemUnder(user, OBEYING_MODES, args, bin);
}

/** No file can grow past 512 KiB, or twice that where the shell counts in larger blocks. */
export function golemWithSmallFiles(user, args) {
  return golemUnder(user, ["sh", "-c", 'ulimit -f 1024 && exec "$@"', "sh"], args);
}

/** Runs with `folder` on a disk of its own that has 512 KiB free. `after` is a copy of what the folder then held. */
export async function golemOnSmallDisk(user, folder, args) {
  const copies = temporaryFolder();
  const script = `
    folder=$1 copies=$2; shift 2
    cp -a "$folder" "$copies/before" &&
      mount -t tmpfs -o "size=$(($(du -sk "$folder" | cut -f1) + 512))k" tmpfs "$folder" &&
      cp -a "$copies/before/." "$folder" || exit 99
    "$@"; status=$?
    cp -a "$folder" "$copies/after"; exit $status`;
  const result = await golemUnder(user, [...OWN_MOUNTS, "sh", "-c", script, "sh", folder, copies], args);
  return { ...result, after: join(copies, "after") };
}
