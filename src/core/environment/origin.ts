import { basename, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { ownMember } from "../protocol/natives.js";
import { shellWord } from "../util/shell.js";
import { findUp, readJsonFile } from "./package-json.js";

// Where the running copy of this package came from. An installed extension's wrapper lies in no package of ours, so
// this file cannot import own-package.ts.

const NAME = "golem-agent-sdk";

/** npm's record of the copy in `root`. Only a project's own dependencies have one; a global install has none. */
export function npmRecordOf(root: string): { resolved?: string } | undefined {
  const lock = readJsonFile(join(dirname(root), ".package-lock.json"));
  return ["packages", `node_modules/${NAME}`].reduce(ownMember, lock) as { resolved?: string } | undefined;
}

export function isFromRegistry({ resolved }: { resolved?: string }): boolean {
  return resolved === undefined || resolved.includes(`/${NAME}/-/`);
}

/** A sentence that says how to get a newer copy, from where this one came. */
export function upgradeAdvice(file = fileURLToPath(import.meta.url)): string {
  if (/[\\/]extensions[\\/].*release-[\da-f]{8}[\\/]/.test(file))
    return `Give this extension a newer ${NAME}: golem upgrade`;
  const root = findUp(dirname(file), "package.json") ?? dirname(file);
  if (basename(dirname(root)) !== "node_modules")
    return `Upgrade this one: cd ${shellWord(root)} && git pull && npm ci`;
  const record = npmRecordOf(root);
  if (record && isFromRegistry(record)) return `Upgrade this one: npm install ${NAME}@latest`;
  if (record?.resolved?.startsWith("git"))
    return `Upgrade this one: npm install ${shellWord(record.resolved.replace(/#.*/, ""))}`;
  return `Upgrade the copy in ${root}: run \`npm pack\` in a newer clone of ${NAME}, and install that tarball in its place.`;
}
