import { copyFileSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import semver from "semver";
import { type PackageJson, readPackageJson, writePackageJson } from "../../../core/environment/package-json.js";
import { isFile } from "../../../core/environment/source-files.js";
import { SetupError } from "../../../core/protocol/errors.js";
import { type Api, isWebAddress, withoutQuery } from "../../../features/openapi/config.js";
import { builtFileOf } from "../../../features/openapi/store.js";
import { storedForm } from "../../openapi-reader/read-operations.js";
import { download } from "../npm.js";
import { commandForNpx, programsOf } from "../program.js";
import { kindOf } from "../specs.js";
import { unpack } from "../tarball.js";
import { readWhole } from "./document.js";
import type { Import } from "./import.js";

/** For a server at an address or a program, whose version is not known before it runs. */
const NO_VERSION = "1.0.0";
const SERVER_TARBALL = "server.tgz";

/**
 * Writes the package that an author would have written for an import. Its `imported` says what it reaches, so that
 * the keys which are stored for one service never go to another of the same name.
 */
export async function writePackage(imported: Import, folder: string, work: string, registry?: string): Promise<void> {
  const { name, env } = imported;
  mkdirSync(folder);
  const { golem, ...fields } =
    "api" in imported
      ? { ...(await withApi(name, imported.api, folder)), imported: imported.subject }
      : "npm" in imported
        ? await withNpmServer(imported, folder, work, registry)
        : {
            imported: imported.subject,
            description: `The MCP server ${imported.subject}`,
            golem: { mcpServers: { [name]: imported.server } },
          };
  // A bridge such as mcp-remote reaches whatever its arguments name.
  const args = "server" in imported && "args" in imported.server ? (imported.server.args ?? []) : [];
  const reached = args.filter(isWebAddress).map((url) => URL.parse(url)?.origin);
  writePackageJson(folder, {
    name,
    version: NO_VERSION,
    private: true,
    ...fields,
    imported: [fields.imported, ...reached].join(" "),
    golem: { ...(golem as object), env },
  });
}

/** The package holds what was read, and not the document, so a start needs neither the network nor the file. */
async function withApi(name: string, api: Api, folder: string): Promise<PackageJson> {
  const { title, version, reading } = await readWhole(api.spec);
  const spec = isWebAddress(api.spec) ? withoutQuery(api.spec) : "./openapi.json";
  mkdirSync(dirname(builtFileOf(folder, spec)), { recursive: true });
  writeFileSync(builtFileOf(folder, spec), storedForm(reading, {}));
  return {
    version: semver.coerce(version)?.version ?? NO_VERSION,
    description: title,
    golem: { openapi: { [name]: { ...api, spec } } },
  };
}

async function withNpmServer(
  { name, server, npm }: Extract<Import, { npm: object }>,
  folder: string,
  work: string,
  registry?: string,
): Promise<PackageJson> {
  const file = isFile(npm.spec) ? npm.spec : await download(npm.spec, work, { cwd: process.cwd(), registry });
  const packageJson = readPackageJson((await unpack(file, work)).unpacked) ?? {};
  const { name: packageName = npm.spec, version, description } = packageJson;
  // Anything but a version from the registry may change under its address, so the package takes it along.
  const isPinnable = kindOf(npm.spec) === "registry" && packageName !== name;
  if (!isPinnable) copyFileSync(file, join(folder, SERVER_TARBALL));
  return {
    version: semver.valid(version) ?? NO_VERSION,
    description,
    imported: packageName,
    dependencies: { [packageName]: isPinnable ? `${version}` : `file:${SERVER_TARBALL}` },
    allowScripts: { ...(packageJson.allowScripts as object), [packageName]: true },
    golem: { mcpServers: { [name]: { ...server, command: programOf(packageJson, npm) } } },
  };
}

/** The program that npx would run. */
function programOf(packageJson: PackageJson, { spec, bin }: { spec: string; bin?: string }): string {
  const { name } = packageJson;
  const names = Object.keys(programsOf(packageJson));
  const chosen = bin ?? commandForNpx(packageJson);
  if (chosen && names.includes(chosen)) return chosen;
  if (names.length === 0) throw new SetupError(`${name} has no program to run, so it is no MCP server.`);
  throw new SetupError(
    `${name} has the programs ${names.join(", ")}. Choose one, as in: golem install --mcp -- npx --package ${spec} ${names[0]}`,
  );
}
