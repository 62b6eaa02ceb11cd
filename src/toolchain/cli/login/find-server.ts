import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { currentExtension } from "../../../api/ambient.js";
import { environmentOf } from "../../../core/environment/env-file.js";
import { readText } from "../../../core/environment/package-json.js";
import { missingSettings } from "../../../core/environment/settings.js";
import type { Extension } from "../../../core/extension/extension.js";
import { setMainExtension } from "../../../core/extension/shared.js";
import { SetupError } from "../../../core/protocol/errors.js";
import { didYouMean } from "../../../core/util/nearest.js";
import { createExtension } from "../../../create-extension.js";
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
export async function findServer(name: string, place: Place): Promise<{ extension: Extension; server: McpServer }> {
  const manifest = place.extension === undefined ? enterProject(name, place.dir) : enterInstalled(place.extension);
  // A setting that the login does not need must not stop it, so the extension is made and not started.
  const extension = createExtension(manifest);
  setMainExtension(extension);
  try {
    const server = inManifest(extension, manifest, name) ?? (await inCode(extension, manifest, name));
    // Code that has run had an extension of its own, whose secrets the login must hide too.
    return { extension: currentExtension(), server };
  } catch (error) {
    // Only the running extension knows a server that it adds later, or a setting from the host's own environment.
    const server = lastKnownServer(currentExtension(), name);
    if (!server) throw error;
    return { extension: currentExtension(), server };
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

function inManifest(extension: Extension, { mcpServers = {} }: Manifest, name: string): McpServer | undefined {
  if (!Object.hasOwn(mcpServers, name)) return undefined;
  const server = mcpServers[name] as McpServer;
  return "url" in server ? expandVariables(extension, `MCP server "${name}"`, server) : server;
}

async function inCode(extension: Extension, manifest: Manifest, name: string): Promise<McpServer> {
  // The code would load with placeholders for these, and might make the URL of one.
  const known = missingSettings(manifest.env).length > 0 && lastKnownServer(extension, name);
  if (known) return known;
  const servers = new Map<string, McpServer>();
  const onCreated = ({ events }: Extension): void => void events.on("mcp-server", (...named) => servers.set(...named));
  if (manifest.tools) await withExtension(manifest.folder, { purpose: "look", onCreated }, async () => {});
  const server = servers.get(name);
  if (server) return server;
  const names = [...new Set([...Object.keys(manifest.mcpServers ?? {}), ...servers.keys()])];
  const hint = didYouMean(name, names) || (names.length > 0 ? ` It has ${names.join(", ")}.` : "");
  throw new SetupError(`${manifest.name} has no MCP server "${name}".${hint}`);
}
