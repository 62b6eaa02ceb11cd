import { join } from "node:path";
import semver from "semver";
import { readPackageJson } from "../../../core/environment/package-json.js";
import { parseJson } from "../../../core/protocol/json.js";
import type { Capabilities } from "../../../core/protocol/wire.js";
import { describeThrown } from "../../../core/util/thrown.js";
import { type Manifest, readManifest } from "../../../start/manifest/manifest.js";
import { installWithDependencies } from "../dependencies.js";
import { download, type NpmOptions, tryNpm } from "../npm.js";
import { type Tarball, unpack } from "../tarball.js";
import { breakingChanges } from "./breaking-changes.js";
import { error, type Finding, note, warning } from "./finding.js";
import { listInSandbox } from "./sandboxed-list.js";

/** npm builds a git dependency whatever it is told of scripts. An older npm ignores the second flag. */
const RUN_NOTHING = ["--ignore-scripts", "--allow-git=none"];

/** Compares with the newest published version that is not above this one. */
export async function compareWithPublished(
  manifest: Manifest,
  now: Capabilities,
  work: string,
  registries: { own?: string; dependencies?: string },
): Promise<Finding[]> {
  const { name = "", version = "", publishConfig } = manifest.packageJson;
  const ownRegistry = registries.own ?? (publishConfig as { registry?: string } | undefined)?.registry;
  const options = { cwd: manifest.folder, registry: ownRegistry };
  const published = await publishedVersions(name, options);
  if (!published) return [warning("the registry did not list the package, so nothing was compared with it.")];
  const taken = published.includes(version)
    ? [warning(`${name}@${version} is already published. Raise the version before publishing.`)]
    : [];
  // A prerelease promises nothing, so callers are those of the last stable version.
  const earlier = semver.maxSatisfying(
    published.filter((other) => !semver.prerelease(other)),
    `<=${version}`,
  );
  if (!earlier) return taken;

  try {
    const tarball = await unpack(await download(`${name}@${earlier}`, work, options), work);
    if (!readPackageJson(tarball.unpacked)?.golem)
      return [warning(`${name}@${earlier} is published, and is no Golem extension. Is the name yours?`)];
    const before = await capabilitiesIn(tarball, work, { cwd: manifest.folder, registry: registries.dependencies });
    const servers = Object.keys(readManifest(tarball.unpacked).mcpServers ?? {});
    const removed = servers.filter((server) => !Object.hasOwn(manifest.mcpServers ?? {}, server));
    const changes = [...breakingChanges(before, now), ...removed.map((server) => `MCP server ${server} was removed`)];
    return [...taken, ...judgeBump(changes, earlier, version)];
  } catch (thrown) {
    return [...taken, warning(`nothing was compared with ${earlier}: ${describeThrown(thrown)}`)];
  }
}

/** `undefined` when the registry cannot be reached, or refuses. */
async function publishedVersions(name: string, options: NpmOptions): Promise<string[] | undefined> {
  const view = await tryNpm(["view", "--json", "--fetch-retries=0", "--", name, "versions"], options);
  if (view.failed) return /E404/.test(view.all) ? [] : undefined;
  return [parseJson(view.stdout) ?? []].flat() as string[];
}

async function capabilitiesIn(tarball: Tarball, work: string, { cwd, registry }: NpmOptions): Promise<Capabilities> {
  const { tools, provider, channel } = readManifest(tarball.unpacked);
  if (!tools && !provider && !channel) return {};
  const into = join(work, "earlier");
  const plan = { tarball, into, work, configured: cwd, registry, npmFlags: RUN_NOTHING };
  return listInSandbox((await installWithDependencies(plan)).folder, into);
}

export function judgeBump(changes: string[], earlier: string, version: string): Finding[] {
  if (changes.length === 0) return [];
  // The smallest step that a caret range does not follow.
  const bump = semver.major(earlier) > 0 ? "major" : semver.minor(earlier) > 0 ? "minor" : "patch";
  const needed = semver.inc(earlier, bump) as string;
  const list = `these changes break callers of ${earlier}:\n${changes.map((change) => `  - ${change}`).join("\n")}`;
  if (semver.gte(version, `${needed}-0`))
    return [note(`${list}\n  They need a ${bump} version bump, which ${version} is.`)];
  return [error(`${list}\n  They need a ${bump} version bump: make the version ${needed} (npm version ${needed}).`)];
}
