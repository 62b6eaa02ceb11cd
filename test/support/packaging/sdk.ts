import { cpSync, existsSync, readdirSync, readFileSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { extract } from "tar";
import { ROOT, temporaryFolder, write } from "../project.js";
import { sharedFile, tarFolder } from "./mirror.js";

export const SDK = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));

/** The version of `leanTarball`. */
export const LEAN = "0.0.0-lean";
const NEEDED_TO_RUN = ["@cfworker/json-schema", "fastest-levenshtein"];

/** npm builds what it packs, and other tests are running the repository's own dist. */
function copyOfRepository(...extra) {
  const folder = temporaryFolder();
  const sources = ["src", "scripts", "tsconfig.json", "package.json", ".gitignore", "LICENSE"];
  for (const entry of [...sources, ...SDK.files.filter((entry) => entry !== "dist"), ...extra]) {
    if (existsSync(join(ROOT, entry))) cpSync(join(ROOT, entry), join(folder, entry), { recursive: true });
  }
  return folder;
}

/** npm installs a git dependency's development tools to build it. This copy has only those that the build needs. */
export function buildableCopy() {
  const devDependencies = Object.fromEntries(
    Object.entries(SDK.devDependencies).filter(([name]) =>
      /^(@types\/|@?preact|vitest$|@opentelemetry\/api$)/.test(name),
    ),
  );
  return write(copyOfRepository(), { "package.json": { ...SDK, devDependencies } });
}

/** This package, as `npm pack` makes it. */
export function sdkTarball() {
  return sharedFile(`${SDK.name}-${SDK.version}.tgz`, async (draft) => {
    const [cwd, destination] = [copyOfRepository("dist"), temporaryFolder()];
    symlinkSync(join(ROOT, "node_modules"), join(cwd, "node_modules"));
    await execa("npm", ["pack", "--offline", "--no-update-notifier", "--pack-destination", destination], { cwd });
    renameSync(join(destination, readdirSync(destination)[0]), draft);
  });
}

/** This package with no compiler. It installs in a moment, and a built extension that runs on it has loaded none. */
export function leanTarball() {
  return sharedFile(`${SDK.name}-${LEAN}.tgz`, async (draft) => {
    const cwd = temporaryFolder();
    await extract({ file: await sdkTarball(), cwd, strip: 1 });
    for (const path of ["dist/compiler.js", "dist/types", "templates"]) rmSync(join(cwd, path), { recursive: true });
    const dependencies = Object.fromEntries(NEEDED_TO_RUN.map((name) => [name, SDK.dependencies[name]]));
    await tarFolder(write(cwd, { "package.json": { ...SDK, version: LEAN, dependencies } }), draft);
  });
}
