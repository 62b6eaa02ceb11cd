import { copyFileSync, existsSync, mkdirSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { isFromRegistry, npmRecordOf } from "../../../core/environment/origin.js";
import { SDK_NAME, SDK_ROOT, sdkVersion } from "../../../core/environment/own-package.js";
import { isFile } from "../../../core/environment/source-files.js";
import { SetupError } from "../../../core/protocol/errors.js";
import { localPathOf, TARBALL_PATH } from "../specs.js";
import { packOwnPackage } from "../tarball.js";

/** In a path, npm 10 takes these for parts of a URL. */
const MISREAD_BY_NPM = /[#%?\n]/;

/** The dependency on this package for a new project. Where no origin can be named, the project gets a copy. */
export async function sdkDependency(project: string, given: string | undefined): Promise<string> {
  const origin = given === undefined ? originOfRunningCopy() : originNamedBy(given);
  const path = origin && localPathOf(origin);
  const isCopyable = path && (path === SDK_ROOT || isFile(path));
  if (origin && !(isCopyable && MISREAD_BY_NPM.test(path))) return origin;
  const copy = `vendor/${SDK_NAME}.tgz`;
  mkdirSync(join(project, "vendor"));
  if (path && isFile(path)) copyFileSync(path, join(project, copy));
  else await packOwnPackage(join(project, copy));
  return `file:${copy}`;
}

/** A path is made absolute, since it was typed in another folder than the project's. */
function originNamedBy(given: string): string {
  const spec = given.trim().replace(new RegExp(`^${SDK_NAME}(@|$)`), "") || "latest";
  const isBarePath = TARBALL_PATH.test(spec) || (/[\\/]/.test(spec) && existsSync(spec));
  const path = localPathOf(spec) ?? (isBarePath ? spec : undefined);
  if (!path) return spec;
  if (existsSync(path)) return `file:${resolve(path)}`;
  throw new SetupError(`--sdk names ${resolve(path)}, which is not there.`);
}

function originOfRunningCopy(): string | undefined {
  const modules = dirname(SDK_ROOT);
  if (basename(modules) !== "node_modules") return `file:${SDK_ROOT}`;
  const record = npmRecordOf(SDK_ROOT);
  if (!record) return undefined;
  if (isFromRegistry(record)) return `^${sdkVersion()}`;
  const { resolved = "" } = record;
  const path = localPathOf(resolved);
  if (!path) return resolved;
  const absolute = resolve(dirname(modules), path);
  return existsSync(absolute) ? `file:${absolute}` : undefined;
}
