import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import semver from "semver";
import { SDK_NAME, sdkVersion } from "../../../core/environment/own-package.js";
import { findPackage, readPackageJson } from "../../../core/environment/package-json.js";
import { isFile } from "../../../core/environment/source-files.js";
import { type Edition, readReleaseRecord } from "../../../installed/layout.js";
import { download, tryNpm } from "../npm.js";
import { localPathOf, productionDependencies, WORKSPACE_SPEC } from "../specs.js";
import { unpack } from "../tarball.js";
import { stillWanted, testedFor } from "../tested.js";
import { fingerprintOf } from "./fingerprint.js";
import type { InstalledExtension } from "./installed.js";
import { editionOf, type FetchedExtension } from "./provenance.js";

/** An installed extension beside what its source gives now. */
export interface Comparison {
  available: Omit<Edition, "fingerprint">;
  /** What an upgrade would change. It is empty for an extension that is up to date. */
  reasons: string[];
  /** Why the upgrade would surprise somebody who did not name this extension. */
  held?: string;
  /** What is old, and stays so after an upgrade. */
  notes: string[];
}

export async function compareWithSource(extension: InstalledExtension, fetched: FetchedExtension): Promise<Comparison> {
  const now = editionOf(extension);
  const sdk = await sdkFor(fetched);
  const next = { version: fetched.manifest.packageJson.version, sdk: sdk.version, fingerprint: fingerprintOf(fetched) };
  const isChanged = next.fingerprint !== now.fingerprint;
  const isSameVersion = next.version === now.version;
  const reasons = [
    isChanged && (isSameVersion ? "its files have changed" : `${now.version} → ${next.version}`),
    (isChanged ? next.sdk !== now.sdk : isBelow(now.sdk, next.sdk)) && `${SDK_NAME} ${now.sdk} → ${next.sdk}`,
    !existsSync(extension.node) && "the Node.js that installed it has gone",
  ].filter((reason) => reason !== false);

  const left = readReleaseRecord(join(extension.folder, extension.release))?.rollback?.from;
  const wasLeft = left?.fingerprint === next.fingerprint && !isBelow(left.sdk, next.sdk);
  const held =
    (wasLeft && "you rolled back from that") ||
    (isBelow(next.version, now.version) && "that is a lower version") ||
    (next.sdk === sdkVersion() && isBelow(next.sdk, now.sdk) && `this command is older than the ${SDK_NAME} inside it`);
  const notes = [
    await newerThanSpec(fetched),
    sdk.heldBy &&
      isBelow(next.sdk, sdkVersion()) &&
      `${sdk.heldBy} holds ${SDK_NAME} at ${next.sdk}, and this command is ${sdkVersion()}. Only its author can raise that.`,
  ];
  return {
    available: { version: next.version, sdk: next.sdk },
    reasons,
    held: (reasons.length > 0 && held) || undefined,
    notes: notes.filter((note) => typeof note === "string"),
  };
}

function isBelow(version: string | undefined, other: string | undefined): boolean {
  return Boolean(semver.valid(version) && semver.valid(other)) && semver.lt(version as string, other as string);
}

/** The copy of this package that an install would give the extension, and what of the extension's own decides that. */
async function sdkFor(fetched: FetchedExtension): Promise<{ version?: string; heldBy?: string }> {
  const { manifest, tarball, origin, work, configured, provenance } = fetched;
  const spec = productionDependencies(manifest.packageJson)[SDK_NAME];
  if (!spec) return { version: sdkVersion() };
  const heldBy = `Its own dependency, "${spec}",`;
  const versionIn = async (path: string): Promise<string | undefined> =>
    readPackageJson(isFile(path) ? (await unpack(path, work)).unpacked : path)?.version;

  const local = localPathOf(spec) ?? (WORKSPACE_SPEC.test(spec) && origin && findPackage(origin, SDK_NAME));
  if (local) {
    const path = [tarball.unpacked, origin].flatMap((start) => (start ? resolve(start, local) : [])).find(existsSync);
    return path ? { version: await versionIn(path), heldBy } : { version: sdkVersion() };
  }
  const tested = testedFor(tarball);
  const locked = tested && stillWanted(tested, tested.project, SDK_NAME, spec);
  if (locked) return { version: tested.entryAt(locked)?.version, heldBy: "Its lock file" };
  const options = { cwd: origin ?? configured, registry: provenance.registry };
  return { version: await versionIn(await download(`${SDK_NAME}@${spec}`, work, options)), heldBy };
}

/** An exact version, a range or a tag is followed as it was given, so a later version beyond it is only mentioned. */
async function newerThanSpec({ manifest, provenance, configured }: FetchedExtension): Promise<string | undefined> {
  const { source, registry } = provenance;
  const { packageJson } = manifest;
  const server = "imported" in source && "npm" in source.imported ? source.imported.npm.spec : undefined;
  const spec = server ?? ("spec" in source ? source.spec : "");
  const [name = ""] = server ? Object.keys(packageJson.dependencies ?? {}) : [packageJson.name];
  if (!spec.startsWith(`${name}@`)) return undefined;
  const { stdout } = await tryNpm(["view", "--fetch-retries=0", "--", name, "version"], { cwd: configured, registry });
  if (!isBelow(packageJson.version, stdout.trim())) return undefined;
  const flags = `--force${registry ? ` --registry ${registry}` : ""}`;
  const command = server
    ? `golem install --mcp ${name}@latest --name ${manifest.name} ${flags}, with the options and arguments that you gave before`
    : `golem install ${name} ${flags}`;
  return `It was installed as ${spec}, which leaves out ${stdout.trim()}. To follow the latest: ${command}`;
}
