import { chmodSync, lstatSync, mkdirSync, readFileSync } from "node:fs";
import { basename, dirname, join, relative, resolve, sep } from "node:path";
import { SDK_NAME } from "../../core/environment/own-package.js";
import type { PackageJson } from "../../core/environment/package-json.js";
import { SetupError } from "../../core/protocol/errors.js";
import { isObject } from "../../core/protocol/json.js";
import { replaceFile } from "../../core/util/replace-file.js";
import { describeThrown } from "../../core/util/thrown.js";
import type { Manifest } from "../../start/manifest/manifest.js";

const HEADER = "#!/usr/bin/env node\n// Written by `golem build`. To make this file your own, delete this line.";

/** The files that `bin` names, by their commands. */
export function programsOf({ name = "", bin }: PackageJson): Record<string, string> {
  const all = Object.entries(isObject(bin) ? bin : { [basename(name)]: bin });
  return Object.fromEntries(all.filter((entry): entry is [string, string] => typeof entry[1] === "string"));
}

/** The command that `npx <package>` looks for. */
export function commandForNpx(packageJson: PackageJson): string {
  const programs = programsOf(packageJson);
  const [only] = new Set(Object.values(programs)).size === 1 ? Object.keys(programs) : [];
  return only ?? basename(packageJson.name ?? "");
}

export function isGenerated(text: string): boolean {
  return text.replaceAll("\r\n", "\n").startsWith(HEADER);
}

/** Writes the program that `npx <package>` runs, unless that is the author's own. Gives its path if it did. */
export function buildProgram({ folder, packageJson, tools, mcpServers, openapi }: Manifest): string | undefined {
  const named = programsOf(packageJson)[commandForNpx(packageJson)];
  if (!named || !(tools || mcpServers || openapi)) return undefined;
  const file = resolve(folder, named);
  if (!file.startsWith(join(folder, "/")))
    throw new SetupError(`"bin" names ${named}, which is outside the package. Name a file such as dist/npx.js.`);
  try {
    const existing = lstatSync(file, { throwIfNoEntry: false });
    if (existing && !(existing.isFile() && isGenerated(readFileSync(file, "utf8")))) return undefined;
    mkdirSync(dirname(file), { recursive: true });
    replaceFile(file, programText(relative(file, folder).replaceAll(sep, "/")));
    chmodSync(file, 0o755);
  } catch (error) {
    throw new SetupError(`cannot write ${file}: ${describeThrown(error)}. Correct "bin", or make its folder writable.`);
  }
  return named;
}

/** The text is both an ES module and CommonJS, since the file's name and the package's `type` decide which it is. */
function programText(toPackage: string): string {
  return `${HEADER}
// It serves this package's tools to an MCP client.
(async () => {
  const { realpathSync } = await import("node:fs");
  const { createRequire } = await import("node:module");
  const { join } = await import("node:path");
  const { pathToFileURL } = await import("node:url");
  const program = realpathSync(process.argv[1]);
  const golem = join(createRequire(program).resolve("${SDK_NAME}/package.json"), "../bin/golem.js");
  process.argv.splice(1, 1, golem, "mcp", join(program, "${toPackage}"));
  await import(pathToFileURL(golem).href);
})();
`;
}
