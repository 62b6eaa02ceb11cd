import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { type Manifest, readManifest } from "../../../runtime/manifest/manifest.js";
import { readPackageJson } from "../../../runtime/manifest/package-json.js";
import { isFile } from "../../../runtime/manifest/source-files.js";
import { SetupError } from "../../../runtime/protocol/errors.js";
import { localPathOf } from "../dependencies.js";
import { requireNameAndVersion } from "../identity.js";
import { download } from "../npm.js";
import { packProject, type Tarball, unpack } from "../tarball.js";

interface Fetched {
  tarball: Tarball;
  /** Where it was made, if on this machine. */
  origin?: string;
}

/** Gets the tarball of a folder, a file, an npm name or a git URL, and refuses what is no extension. */
export async function fetchExtension(
  spec: string,
  work: string,
  registry?: string,
): Promise<Fetched & { manifest: Manifest }> {
  const fetched = await fetchPackage(spec, work, registry);
  return { ...fetched, manifest: manifestOf(spec, fetched.tarball.unpacked) };
}

async function fetchPackage(spec: string, work: string, registry?: string): Promise<Fetched> {
  const path = resolve(localPathOf(spec) ?? spec);
  if (isFile(path)) return { tarball: await unpack(path, work), origin: dirname(path) };
  if (existsSync(join(path, "package.json")))
    return { tarball: await packProject(manifestOf(spec, path), work), origin: path };
  if (!spec || localPathOf(spec) || /^[^:]*\.(tgz|tar\.gz)$/.test(spec))
    throw new SetupError(`${path} is neither a tarball nor a folder with a package.json.`);
  return { tarball: await unpack(await download(spec, work, { cwd: process.cwd(), registry }), work) };
}

function manifestOf(spec: string, folder: string): Manifest {
  if (!readPackageJson(folder)?.golem)
    throw new SetupError(`${spec} is not a Golem extension: it has no package.json with a "golem" section.`);
  const manifest = readManifest(folder);
  requireNameAndVersion(manifest);
  return manifest;
}
