import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { SDK_ROOT } from "../../../core/environment/own-package.js";
import { readPackageJson } from "../../../core/environment/package-json.js";
import { isFile } from "../../../core/environment/source-files.js";
import { SetupError } from "../../../core/protocol/errors.js";
import { type Manifest, readManifest } from "../../../start/manifest/manifest.js";
import { downloadPackage } from "../git.js";
import { requireNameAndVersion } from "../identity.js";
import { scaffold } from "../scaffold/scaffold.js";
import { TEMPLATES } from "../scaffold/templates.js";
import { localPathOf } from "../specs.js";
import { packFiles, packProject, type Tarball, unpack } from "../tarball.js";

/** A folder, a tarball, an npm name or a git URL; or one of this package's templates. */
export type Source = { spec: string } | { template: string };

interface Fetched {
  tarball: Tarball;
  /** Where the package was made, if on this machine. */
  origin?: string;
}

/** Gets the tarball, and refuses what is no extension. */
export async function fetchExtension(
  source: Source,
  work: string,
  registry?: string,
): Promise<Fetched & { manifest: Manifest }> {
  const fetched =
    "spec" in source ? await fetchPackage(source.spec, work, registry) : await packTemplate(source.template, work);
  return { ...fetched, manifest: manifestOf(labelOf(source), fetched.tarball.unpacked) };
}

export function labelOf(source: Source): string {
  if ("template" in source) return `the ${source.template} template`;
  return /^\.\.?\/?$/.test(source.spec) ? resolve(source.spec) : source.spec;
}

/** Packs a template as a package with no build, so that none of its tools for authors has to be installed. */
async function packTemplate(template: string, work: string): Promise<Fetched> {
  const [folder, file] = [join(work, "template"), join(work, "template.tgz")];
  await scaffold({ folder, template, name: readPackageJson(join(TEMPLATES, template))?.name as string, sdk: SDK_ROOT });
  const shipped = ["package.json", "README.md", "src"].filter((entry) => existsSync(join(folder, entry)));
  await packFiles(folder, shipped, file);
  return { tarball: await unpack(file, work), origin: folder };
}

async function fetchPackage(spec: string, work: string, registry?: string): Promise<Fetched> {
  const path = resolve(localPathOf(spec) ?? spec);
  if (isFile(path)) return { tarball: await unpack(path, work), origin: dirname(path) };
  if (existsSync(join(path, "package.json")))
    return { tarball: await packProject(manifestOf(spec, path), work), origin: path };
  if (!spec || localPathOf(spec) || /^[^:]*\.(tgz|tar\.gz)$/.test(spec))
    throw new SetupError(`${path} is neither a tarball nor a folder with a package.json.`);
  return { tarball: await downloadPackage(spec, work, { cwd: process.cwd(), registry }) };
}

function manifestOf(spec: string, folder: string): Manifest {
  if (!readPackageJson(folder)?.golem)
    throw new SetupError(`${spec} is not a Golem extension: it has no package.json with a "golem" section.`);
  const manifest = readManifest(folder);
  requireNameAndVersion(manifest);
  return manifest;
}
