import { existsSync, readdirSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { SDK_ROOT } from "../../../core/environment/own-package.js";
import { readPackageJson } from "../../../core/environment/package-json.js";
import { isFile } from "../../../core/environment/source-files.js";
import { SetupError } from "../../../core/protocol/errors.js";
import { type Manifest, readManifest } from "../../../start/manifest/manifest.js";
import { downloadPackage } from "../git.js";
import { requireNameAndVersion } from "../identity.js";
import { type Import, labelOfImport } from "../imports/import.js";
import { adviceAfter, adviceFor } from "../imports/which-flag.js";
import { scaffold } from "../scaffold/scaffold.js";
import { packageNameOf } from "../scaffold/templates.js";
import { localPathOf, TARBALL_PATH } from "../specs.js";
import { packFiles, packProject, type Tarball, unpack } from "../tarball.js";

/** A folder, a tarball, an npm name or a git URL; one of this package's templates; or an MCP server or an API. */
export type Source = { spec: string } | { template: string; name?: string } | { imported: Import };

const TEMPLATE_FILES = ["package.json", "README.md", "src"];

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
  const fetched = await ("spec" in source
    ? fetchPackage(source.spec, work, registry)
    : generate(source, work, registry));
  return { ...fetched, manifest: manifestOf(labelOf(source), fetched.tarball.unpacked) };
}

export function labelOf(source: Source): string {
  if ("imported" in source) return labelOfImport(source.imported);
  if ("template" in source) return `the ${source.template} template`;
  return /^\.\.?\/?$/.test(source.spec) ? resolve(source.spec) : source.spec;
}

/** A template is packed with no build, so that none of its tools for authors has to be installed. */
async function generate(source: Exclude<Source, { spec: string }>, work: string, registry?: string): Promise<Fetched> {
  const [folder, file] = [join(work, "generated"), join(work, "generated.tgz")];
  if ("imported" in source)
    await (await import("../imports/package.js")).writePackage(source.imported, folder, work, registry);
  else
    await scaffold({
      folder,
      template: source.template,
      name: source.name ?? packageNameOf(source.template),
      sdk: SDK_ROOT,
    });
  const shipped = readdirSync(folder).filter((entry) => "imported" in source || TEMPLATE_FILES.includes(entry));
  await packFiles(folder, shipped, file);
  return { tarball: await unpack(file, work), origin: "template" in source ? folder : undefined };
}

async function fetchPackage(spec: string, work: string, registry?: string): Promise<Fetched> {
  const path = resolve(localPathOf(spec) ?? spec);
  const advice = adviceFor(spec);
  if (advice) throw new SetupError(`that is no package. ${advice}`);
  if (isFile(path)) return { tarball: await unpack(path, work), origin: dirname(path) };
  if (existsSync(join(path, "package.json")))
    return { tarball: await packProject(manifestOf(spec, path), work), origin: path };
  if (!spec || localPathOf(spec) || TARBALL_PATH.test(spec))
    throw new SetupError(`${path} is neither a tarball nor a folder with a package.json.`);
  const tarball = await downloadPackage(spec, work, { cwd: process.cwd(), registry }).catch((error: Error) => {
    throw new SetupError(error.message + adviceAfter(spec));
  });
  return { tarball };
}

function manifestOf(spec: string, folder: string): Manifest {
  const packageJson = readPackageJson(folder);
  if (!packageJson?.golem)
    throw new SetupError(
      `${spec} is not a Golem extension: it has no package.json with a "golem" section.${adviceAfter(spec, packageJson ?? {})}`,
    );
  const manifest = readManifest(folder);
  requireNameAndVersion(manifest);
  return manifest;
}
