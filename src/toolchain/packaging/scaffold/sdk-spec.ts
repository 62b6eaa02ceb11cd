import { copyFileSync, existsSync, mkdirSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { SDK_NAME, SDK_ROOT, sdkVersion } from "../../../runtime/manifest/own-package.js";
import { readText } from "../../../runtime/manifest/package-json.js";
import { isFile } from "../../../runtime/manifest/source-files.js";
import { SetupError } from "../../../runtime/protocol/errors.js";
import { parseJson } from "../../../runtime/protocol/json.js";
import { ownMember } from "../../../runtime/protocol/natives.js";
import { localPathOf } from "../specs.js";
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
  const isBarePath = /^[^:]*\.(tgz|tar\.gz)$/.test(spec) || (/[\\/]/.test(spec) && existsSync(spec));
  const path = localPathOf(spec) ?? (isBarePath ? spec : undefined);
  if (!path) return spec;
  if (existsSync(path)) return `file:${resolve(path)}`;
  throw new SetupError(`--sdk names ${resolve(path)}, which is not there.`);
}

/** Only npm's record of a project's own dependencies says where a copy came from; a global install has none. */
function originOfRunningCopy(): string | undefined {
  const modules = dirname(SDK_ROOT);
  if (basename(modules) !== "node_modules") return `file:${SDK_ROOT}`;
  const lock = parseJson(readText(join(modules, ".package-lock.json")) ?? "");
  const entry = ["packages", `node_modules/${SDK_NAME}`].reduce(ownMember, lock) as { resolved?: string } | undefined;
  if (!entry) return undefined;
  const { resolved } = entry;
  if (resolved === undefined || resolved.includes(`/${SDK_NAME}/-/`)) return `^${sdkVersion()}`;
  const path = localPathOf(resolved);
  if (!path) return resolved;
  const absolute = resolve(dirname(modules), path);
  return existsSync(absolute) ? `file:${absolute}` : undefined;
}
