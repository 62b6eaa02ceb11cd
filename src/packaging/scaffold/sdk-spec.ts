import { existsSync, mkdirSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { SDK_NAME, SDK_ROOT, sdkVersion } from "../../manifest/own-package.js";
import { readText } from "../../manifest/package-json.js";
import { parseJson } from "../../protocol/json.js";
import { ownMember } from "../../tools/schema/natives.js";
import { localPathOf, packOwnPackage } from "../tarball.js";

/** The dependency on this package for a new project. Where no origin can be named, the project gets a copy. */
export async function sdkDependency(project: string, given: string | undefined): Promise<string> {
  if (given !== undefined) {
    const path = localPathOf(given) ?? (existsSync(given) && /\.tgz$|[\\/]/.test(given) ? given : undefined);
    return path ? `file:${resolve(path)}` : given.replace(`${SDK_NAME}@`, "");
  }
  const origin = originOfRunningCopy();
  // In a path, npm takes these for the start of a git reference or an escape.
  if (origin && !(origin.startsWith("file:") && /[#%]/.test(origin))) return origin;
  const copy = `vendor/${SDK_NAME}-${sdkVersion()}.tgz`;
  mkdirSync(join(project, "vendor"));
  await packOwnPackage(join(project, copy));
  return `file:${copy}`;
}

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
