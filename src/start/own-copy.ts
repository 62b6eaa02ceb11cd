import { realpathSync } from "node:fs";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { SDK_NAME, SDK_ROOT } from "../core/environment/own-package.js";
import { findPackage } from "../core/environment/package-json.js";
import { isFile } from "../core/environment/source-files.js";

/**
 * An extension's code imports the copy of this package that its project has installed, which may be of another release.
 * So that copy runs the command, in this same process, and then this never returns.
 */
export async function handOverToOwnCopy(folder: string): Promise<void> {
  const installed = findPackage(resolve(folder), SDK_NAME);
  if (!installed || realpathSync(installed) === realpathSync(SDK_ROOT)) return;
  const program = join(installed, "dist", "cli.js");
  if (!isFile(program)) return;
  await import(pathToFileURL(program).href);
  await new Promise(() => {});
}
