import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { environmentOf } from "../../../core/environment/env-file.js";
import { readText } from "../../../core/environment/package-json.js";
import { missingSettings } from "../../../core/environment/settings.js";
import { runningExtension } from "../../../core/extension/extension.js";
import { applySettings } from "../../../core/extension/settings.js";
import { SetupError } from "../../../core/protocol/errors.js";
import { didYouMean } from "../../../core/util/nearest.js";
import { lastKnownServer } from "../../../features/mcp/client/login/store.js";
import type { McpServer } from "../../../features/mcp/config.js";
import { expandVariables } from "../../../features/sources/variables.js";
import { LAUNCHER_FILE } from "../../../installed/layout.js";
import { readSettingsFile, settingsFileIn } from "../../../installed/settings-file.js";
import { type Manifest, readManifest } from "../../../start/manifest/manifest.js";
import { hostEnvironmentOf, stateFolderOf } from "../../packaging/install/host-conf.js";
import { pathsIn } from "../../packaging/install/host-files.js";
import { folderNamed, notInstalled } from "../../packaging/install/installed.js";
import { isInstalled } from "../../packaging/install/layout.js";
import { withExtension } from "../with-extension.js";

export interface Place {
  dir?: string;
  extension?: string;
}

/** A server's settings as its extension sees them. This process takes on that extension's environment. */
export async function findServer(name: string, place: Place): Promise<{ extension: string; server: McpServer }> {
  const manifest = place.extension === undefined ? enterProject(name, place.dir) : enterInstalled(place.extension);
  const { name: extension } = manifest;
  try {
    return { extension, server: inManifest(manifest, name) ?? (await inCode(manifest, name)) };
  } catch (error) {
    // Only the running extension knows a server that it adds later, or a setting from the host's own environment.
    const server = lastKnownServer(extension, name);
    if (!server) throw error;
    return { extension, server };
  }
}

function enterProject(name: string, dir: string | undefined): Manifest {
  if (dir === undefined && !existsSync("package.json")) {
    throw new SetupError(
      `this folder is no extension. Name one: golem login ${name} --dir <folder>, or --extension <name> if it is installed.`,
    );
  }
  const manifest = readManifest(dir ?? ".");
  Object.assign(process.env, environmentOf(manifest.folder));
  process.chdir(manifest.folder);
  return manifest;
}

function enterInstalled(given: string): Manifest {
  const folder = folderNamed(given);
  const paths = isInstalled(folder) && pathsIn(readText(join(folder, LAUNCHER_FILE)) ?? "");
  if (!paths) throw notInstalled(given);
  const name = basename(folder);
  const stateFolder = stateFolderOf(name);
  const stored = Object.fromEntries(readSettingsFile(settingsFileIn(stateFolder)));
  Object.assign(process.env, stored, hostEnvironmentOf(name), { GOLEM_STATE_DIR: join(stateFolder, "..") });
  const manifest = readManifest(join(folder, paths.folder), { name });
  process.chdir(manifest.folder);
  return manifest;
}

function inManifest({ mcpServers = {}, env = {} }: Manifest, name: string): McpServer | undefined {
  if (!Object.hasOwn(mcpServers, name)) return undefined;
  // A setting that the login does not need must not stop it.
  applySettings(
    Object.fromEntries(Object.entries(env).map(([key, setting]) => [key, { ...setting, required: false }])),
  );
  const server = mcpServers[name] as McpServer;
  return "url" in server ? expandVariables(`MCP server "${name}"`, server) : server;
}

async function inCode(manifest: Manifest, name: string): Promise<McpServer> {
  // The code would load with stand-ins for these, and might make the URL of one.
  const known = missingSettings(manifest.env).length > 0 && lastKnownServer(manifest.name, name);
  if (known) return known;
  const servers = new Map<string, McpServer>();
  runningExtension.events.on("mcp-server", (known, server) => servers.set(known, server));
  if (manifest.tools) await withExtension(manifest.folder, "look", async () => {});
  const server = servers.get(name);
  if (server) return server;
  const names = [...new Set([...Object.keys(manifest.mcpServers ?? {}), ...servers.keys()])];
  const hint = didYouMean(name, names) || (names.length > 0 ? ` It has ${names.join(", ")}.` : "");
  throw new SetupError(`${manifest.name} has no MCP server "${name}".${hint}`);
}
