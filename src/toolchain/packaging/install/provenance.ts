import { copyFileSync, existsSync, mkdirSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { findUp, readPackageJson, readText, writePackageJson } from "../../../core/environment/package-json.js";
import { isFile } from "../../../core/environment/source-files.js";
import { Secrets } from "../../../core/extension/secrets/secrets.js";
import { readRecord, writeRecord } from "../../../core/extension/state-files.js";
import { SetupError } from "../../../core/protocol/errors.js";
import type { Edition } from "../../../installed/layout.js";
import { localPathOf } from "../specs.js";
import { fetchExtension, type Source } from "./fetch.js";
import type { InstalledExtension } from "./installed.js";

const FORMAT = 1;
const SOURCE_FILE = "golem-source.json";

/** Where a release came from: all that it takes to install it again, from any folder. */
export interface Provenance {
  source: Source;
  registry?: string;
  /** A project's `.npmrc` that named a registry. Without it, the package's name might lead to somebody else's. */
  npmrc?: string;
  trial: boolean;
  fingerprint?: string;
}

export interface FetchedExtension extends Awaited<ReturnType<typeof fetchExtension>> {
  provenance: Provenance;
  /** The temporary folder that holds it. */
  work: string;
  /** The folder whose `.npmrc` applied. */
  configured: string;
}

export function provenanceOf(source: Source, flags: { registry?: string; trial?: boolean }): Provenance {
  const common = { registry: flags.registry, trial: flags.trial !== false };
  const path = "spec" in source && resolve(localPathOf(source.spec) ?? source.spec);
  if (path && (isFile(path) || existsSync(join(path, "package.json"))))
    return { source: { ...source, spec: path }, ...common };
  const npmrc = join(findUp(process.cwd(), "package.json") ?? process.cwd(), ".npmrc");
  const namesRegistry = !("template" in source) && /^[^#;\n]*registry\s*=/m.test(readText(npmrc) ?? "");
  return { source, ...common, npmrc: namesRegistry ? npmrc : undefined };
}

/** `undefined` for a release of format 3 or earlier. */
export function readProvenance({ folder, release }: InstalledExtension): Provenance | undefined {
  return readRecord(join(folder, release, SOURCE_FILE), FORMAT);
}

export function saveProvenance(release: string, provenance: Provenance): void {
  writeRecord(join(release, SOURCE_FILE), FORMAT, provenance, { flush: true });
}

export function editionOf(extension: InstalledExtension): Edition {
  const sdk = readPackageJson(dirname(dirname(extension.bin)))?.version;
  return { version: extension.version, sdk, fingerprint: readProvenance(extension)?.fingerprint };
}

/** Fetches from an empty folder, where no file is named like the package and no other project's `.npmrc` applies. */
export async function fetchAgain(provenance: Provenance, work: string): Promise<FetchedExtension> {
  const { source, registry, npmrc } = provenance;
  const gone = [npmrc, "spec" in source && localPathOf(source.spec)].find((path) => path && !existsSync(path));
  if (gone) {
    throw new SetupError(
      `it was installed ${gone === npmrc ? "with" : "from"} ${gone}, which has gone. Put that back, or name its source again: golem install <source> --force`,
    );
  }
  const [configured, before] = [join(work, "empty"), process.cwd()];
  mkdirSync(configured);
  writePackageJson(configured, {});
  if (npmrc) copyFileSync(npmrc, join(configured, ".npmrc"));
  process.chdir(configured);
  try {
    return { ...(await fetchExtension(source, work, registry)), provenance, work, configured };
  } finally {
    process.chdir(before);
  }
}

/** Hides the credentials that the addresses of a source and its registry hold. */
export function withoutCredentials(text: string, { source, registry }: Provenance): string {
  const secrets = new Secrets();
  for (const [url] of JSON.stringify([source, registry]).matchAll(/\b(https?|ssh|git):\/\/[^\s"#]+/g))
    secrets.addRequest(url);
  // A token may stand as the user's name, with no password.
  return secrets.redact(text).replace(/(https?:\/\/)[^\s/]+@/g, "$1[secret]@");
}
