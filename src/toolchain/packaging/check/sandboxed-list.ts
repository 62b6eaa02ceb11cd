import { existsSync, realpathSync, rmSync, symlinkSync } from "node:fs";
import { join, sep } from "node:path";
import { execa } from "execa";
import { SDK_BIN, SDK_NAME, SDK_ROOT } from "../../../core/environment/own-package.js";
import { findPackage, writePackageJson } from "../../../core/environment/package-json.js";
import { SetupError } from "../../../core/protocol/errors.js";
import type { Capabilities } from "../../../core/protocol/wire.js";
import { seconds } from "../../../core/util/waiting.js";
import { readManifest } from "../../../start/manifest/manifest.js";
import { prepareModules, sourcesOf } from "../../../start/modules/prepare.js";
import { RESULT_OUTPUT } from "../../../start/process/launcher.js";
import { settingsOf } from "../settings.js";

const LIST_MS = 30_000;

/**
 * What a published package offers, which only running it can tell. The name may be a stranger's, so it runs under
 * Node's permission model: it gets no environment, reads only `within` and this package, and cannot write or spawn.
 */
export async function listInSandbox(folder: string, within: string): Promise<Capabilities> {
  const manifest = readManifest(folder);
  // The package's MCP servers are programs, which the sandbox may not start.
  const golem = { ...(manifest.packageJson.golem as object), mcpServers: undefined, env: settingsOf(manifest) };
  writePackageJson(folder, { ...manifest.packageJson, golem });
  // The sandbox uses the running copy of this package, whose cache is filled below. Its own would compile again.
  const own = findPackage(manifest.folder, SDK_NAME);
  if (own?.startsWith(join(realpathSync(within), sep))) {
    rmSync(own, { recursive: true, force: true });
    symlinkSync(SDK_ROOT, own, "junction");
  }
  // The sandbox cannot start a compiler, so any compiling is done here, into a cache that the sandbox can read.
  const sources = sourcesOf(await prepareModules(manifest));
  const inside = join(realpathSync(within), sep);
  const outsider = sources.find((file) => !file.startsWith(inside) && existsSync(file));
  if (outsider) throw new SetupError(`it imports ${outsider}, which is not in its package`);

  const model = process.allowedNodeEnvironmentFlags.has("--permission") ? "--permission" : "--experimental-permission";
  const readable = [inside, ownInstall()].map((path) => `--allow-fs-read=${join(path, "*")}`);
  const { failed, timedOut, stdio } = await execa(
    process.execPath,
    [model, "--no-warnings", ...readable, SDK_BIN, "list", "--json"],
    {
      cwd: manifest.folder,
      env: { [RESULT_OUTPUT]: "pipe" },
      extendEnv: false,
      stdio: ["ignore", "ignore", "pipe", "pipe"],
      timeout: LIST_MS,
      reject: false,
    },
  );
  if (timedOut) throw new SetupError(`it did not load within ${seconds(LIST_MS)}`);
  if (failed) throw new SetupError(stdio[2].replace(/^golem: /, "") || "it did not load");
  return JSON.parse(stdio[3]);
}

/** The folder that holds this package and its dependencies. */
function ownInstall(): string {
  const modules = `${sep}node_modules${sep}`;
  return SDK_ROOT.includes(modules) ? SDK_ROOT.slice(0, SDK_ROOT.indexOf(modules) + modules.length) : SDK_ROOT;
}
