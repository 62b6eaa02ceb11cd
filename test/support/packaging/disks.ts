import { join } from "node:path";
import { execa, execaSync } from "execa";
import { onTestFinished } from "vitest";
import { BIN, ROOT, temporaryFolder } from "../project.js";
import { envFor } from "../running.js";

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
export function golemOnSmallDisk(user, folder, args) {
  return onSmallDisk(user, folder, [process.execPath, BIN, ...args]);
}

/** The same for one start of an installed extension that ends by itself. */
export function launchOnSmallDisk(user, folder, name, host) {
  return onSmallDisk(user, folder, [join(user.extensions, name, ".venv/bin/python")], envFor(host));
}

async function onSmallDisk(user, folder, command, env) {
  const copies = temporaryFolder();
  const script = `
    folder=$1 copies=$2; shift 2
    cp -a "$folder" "$copies/before" &&
      mount -t tmpfs -o "size=$(($(du -sk "$folder" | cut -f1) + 512))k" tmpfs "$folder" &&
      cp -a "$copies/before/." "$folder" || exit 99
    "$@"; status=$?
    cp -a "$folder" "$copies/after"; exit $status`;
  const [program, ...args] = [...OWN_MOUNTS, "sh", "-c", script, "sh"];
  const result = await user.run(program, [...args, folder, copies, ...command], user.home, env);
  return { ...result, after: join(copies, "after") };
}

/** The environment in which Node.js is killed just before its nth change under a folder. */
export function killedAt(step, folder) {
  const NODE_OPTIONS = `--require ${JSON.stringify(join(ROOT, "test/support/packaging/killed-at-step.cjs"))}`;
  return { PATH: process.env.PATH, NODE_OPTIONS, KILLED_AT_STEP: String(step), KILLED_IN: folder };
}
