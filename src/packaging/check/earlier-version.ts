import { join } from "node:path";
import semver from "semver";
import type { Manifest } from "../../manifest/manifest.js";
import { readPackageJson } from "../../manifest/package-json.js";
import { parseJson } from "../../protocol/json.js";
import { describeThrown } from "../../protocol/thrown.js";
import type { Capabilities } from "../../protocol/wire.js";
import { pack, tryNpm } from "../npm.js";
import { installTarball, unpack } from "../tarball.js";
import { breakingChanges } from "./breaking-changes.js";
import { error, type Finding, note, warning } from "./finding.js";
import { listInSandbox } from "./sandboxed-list.js";

/** Compares with the newest published version that is not above this one. */
export async function compareWithPublished(
  manifest: Manifest,
  now: Capabilities,
  work: string,
  registry?: string,
): Promise<Finding[]> {
  const { name, version } = manifest.packageJson as { name: string; version: string };
  const options = { cwd: manifest.folder, registry };
  const view = await tryNpm(
    ["view", "--json", "--fetch-retries=0", "--prefer-online", "--", name, "versions"],
    options,
  );
  if (view.failed)
    return /E404/.test(view.all)
      ? []
      : [warning(`the registry did not answer, so nothing was compared with earlier versions.`)];
  const published = [parseJson(view.stdout) ?? []].flat() as string[];
  const candidates = semver.rsort(published.filter((other) => semver.valid(other) && semver.lte(other, version)));
  // A prerelease promises nothing, so callers are those of the last proper release.
  const earlier = candidates.find((other) => !semver.prerelease(other));
  const taken = published.includes(version)
    ? [warning(`${name}@${version} is already published. Raise the version before publishing.`)]
    : [];
  if (!earlier) return taken;

  let before: Capabilities;
  try {
    const tarball = await pack(`${name}@${earlier}`, work, options);
    const packageJson = readPackageJson(await unpack(tarball, work));
    if (!packageJson?.golem)
      return [warning(`${name}@${earlier} is published, and is no Golem extension. Is the name yours?`)];
    const into = join(work, "earlier");
    const { folder } = await installTarball({
      tarball,
      packageJson,
      into,
      origin: manifest.folder,
      registry,
      runScripts: false,
    });
    before = await listInSandbox(folder, into);
  } catch (thrown) {
    return [...taken, warning(`nothing was compared with ${earlier}: ${describeThrown(thrown)}`)];
  }
  return [...taken, ...judgeBump(breakingChanges(before, now), earlier, version)];
}

export function judgeBump(changes: string[], earlier: string, version: string): Finding[] {
  if (changes.length === 0) return [];
  // Below 1.0.0, a caret range stops at the next minor version.
  const bump = semver.major(earlier) === 0 ? "minor" : "major";
  const needed = semver.inc(earlier, bump) as string;
  const list = `these changes break callers of ${earlier}:\n${changes.map((change) => `  - ${change}`).join("\n")}`;
  if (semver.gte(version, `${needed}-0`))
    return [note(`${list}\n  They need a ${bump} version bump, which ${version} is.`)];
  return [error(`${list}\n  They need a ${bump} version bump: make the version ${needed} (npm version ${needed}).`)];
}
