import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { execa } from "execa";

export const PYTHON_SDK_VERSION = "0.1.5";

const cache = fileURLToPath(new URL("../.cache", import.meta.url));
const interpreterIn = (folder) => join(folder, process.platform === "win32" ? "Scripts/python.exe" : "bin/python");

export const pythonWithSdk = () => pythonWith("golem-agent-sdk", PYTHON_SDK_VERSION);
export const pythonWithRadicale = () => pythonWith("radicale", "3.9.4");

/** The path of a Python that has a package. The first call installs it, with `PYTHON` or else `python3`. */
async function pythonWith(name, version) {
  const environment = join(cache, `python-${name}-${version}`);
  if (!existsSync(interpreterIn(environment))) await install(environment, `${name}==${version}`);
  return interpreterIn(environment);
}

/** It is moved into place when whole, so an install that was cut short, or two at once, do no harm. */
async function install(environment, requirement) {
  mkdirSync(cache, { recursive: true });
  // An environment whose base interpreter has gone is a folder of broken links.
  if (existsSync(environment) && !existsSync(interpreterIn(environment))) rmSync(environment, { recursive: true });
  const staging = mkdtempSync(`${environment}-`);
  try {
    await execa(process.env.PYTHON || "python3", ["-m", "venv", staging]);
    await execa(interpreterIn(staging), ["-m", "pip", "install", "--quiet", requirement]);
    renameSync(staging, environment);
  } catch (error) {
    if (existsSync(interpreterIn(environment))) return;
    throw new Error(`cannot install ${requirement}. Set PYTHON to a Python 3.11 or later.\n${error.message}`);
  } finally {
    rmSync(staging, { recursive: true, force: true });
  }
}

if (process.argv[1] === fileURLToPath(import.meta.url)) await Promise.all([pythonWithSdk(), pythonWithRadicale()]);
