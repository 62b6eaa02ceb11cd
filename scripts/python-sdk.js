import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { execa } from "execa";

export const PYTHON_SDK_VERSION = "0.1.5";

const cache = fileURLToPath(new URL("../.cache", import.meta.url));
const environment = join(cache, `python-sdk-${PYTHON_SDK_VERSION}`);
const interpreterIn = (folder) => join(folder, process.platform === "win32" ? "Scripts/python.exe" : "bin/python");

/** The path of a Python that has the host's own SDK. The first call installs it, with `PYTHON` or else `python3`. */
export async function pythonWithSdk() {
  if (!existsSync(interpreterIn(environment))) await install();
  return interpreterIn(environment);
}

/** It is moved into place when whole, so an install that was cut short, or two at once, do no harm. */
async function install() {
  mkdirSync(cache, { recursive: true });
  // An environment whose base interpreter has gone is a folder of broken links.
  if (existsSync(environment) && !existsSync(interpreterIn(environment))) rmSync(environment, { recursive: true });
  const staging = mkdtempSync(`${environment}-`);
  try {
    await execa(process.env.PYTHON || "python3", ["-m", "venv", staging]);
    await execa(interpreterIn(staging), ["-m", "pip", "install", "--quiet", `golem-agent-sdk==${PYTHON_SDK_VERSION}`]);
    renameSync(staging, environment);
  } catch (error) {
    if (existsSync(interpreterIn(environment))) return;
    throw new Error(`cannot install the Python SDK. Set PYTHON to a Python 3.11 or later.\n${error.message}`);
  } finally {
    rmSync(staging, { recursive: true, force: true });
  }
}

if (process.argv[1] === fileURLToPath(import.meta.url)) console.log(await pythonWithSdk());
