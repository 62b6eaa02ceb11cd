import { existsSync, mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { execa } from "execa";
import { extract } from "tar";

const COMMIT = "0c597d2";

const root = fileURLToPath(new URL("..", import.meta.url));
const cache = join(root, ".cache");
const folder = join(cache, `release-${COMMIT}`);

/** The first release, built from git history with its own lock file. The first call builds it. */
export async function firstRelease() {
  if (!existsSync(folder)) await build();
  return { folder: join(folder, "package"), tarball: join(folder, "package.tgz") };
}

/** It is moved into place when whole, so a build that was cut short does no harm. */
async function build() {
  mkdirSync(cache, { recursive: true });
  const staging = mkdtempSync(`${folder}-`);
  try {
    const archive = join(staging, "source.tar");
    await execa("git", ["archive", "--prefix=package/", `--output=${archive}`, COMMIT], { cwd: root }).catch(
      (error) => {
        throw new Error(
          `this needs the commit ${COMMIT}. In a shallow clone, run: git fetch --unshallow\n${error.message}`,
        );
      },
    );
    await extract({ file: archive, cwd: staging });
    const cwd = join(staging, "package");
    await execa("npm", ["ci", "--prefer-offline"], { cwd });
    await execa("npm", ["pack", "--ignore-scripts", `--pack-destination=${staging}`], { cwd });
    const packed = readdirSync(staging).find((name) => name.endsWith(".tgz"));
    renameSync(join(staging, packed), join(staging, "package.tgz"));
    renameSync(staging, folder);
  } finally {
    rmSync(staging, { recursive: true, force: true });
  }
}

if (process.argv[1] === fileURLToPath(import.meta.url)) console.log((await firstRelease()).folder);
