import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { currentExtension } from "../../api/ambient.js";
import { environmentOf } from "../../core/environment/env-file.js";
import { readText } from "../../core/environment/package-json.js";
import { missingSettings } from "../../core/environment/settings.js";
import type { Extension } from "../../core/extension/extension.js";
import { setMainExtension } from "../../core/extension/shared.js";
import { SetupError } from "../../core/protocol/errors.js";
import { didYouMean } from "../../core/util/nearest.js";
import { createExtension } from "../../create-extension.js";
import { loginFor } from "../../features/mcp/client/login.js";
import type { McpServer } from "../../features/mcp/config.js";
import { Login } from "../../features/oauth/login.js";
import { labelOf, type Service } from "../../features/oauth/settings.js";
import { loginsFolder, loginsIn } from "../../features/oauth/store.js";
import { apiSource } from "../../features/openapi/source.js";
import { expandVariables } from "../../features/sources/variables.js";
import { LAUNCHER_FILE } from "../../installed/layout.js";
import { readSettingsFile, settingsFileIn } from "../../installed/settings-file.js";
import { type Manifest, readManifest } from "../../start/manifest/manifest.js";
import { hostEnvironmentOf, stateFolderOf } from "../packaging/install/host-conf.js";
import { pathsIn } from "../packaging/install/host-files.js";
import { folderNamed, notInstalled } from "../packaging/install/installed.js";
import { isInstalled } from "../packaging/install/layout.js";
import { withExtension } from "./with-extension.js";

export interface Place {
  dir?: string;
  extension?: string;
}

type Named = Service | McpServer;

/** This process takes on the extension's environment. A setting that a login does not need must not stop it, so nothing starts. */
export function enterExtension({ dir, extension: name }: Place): { extension: Extension; manifest: Manifest } {
  const manifest = name === undefined ? enterProject(dir) : enterInstalled(name);
  const extension = createExtension(manifest);
  setMainExtension(extension);
  return { extension, manifest };
}

/** The login of that name, with its settings as the extension sees them. */
export async function findLogin(name: string, place: Place): Promise<Login> {
  const { extension, manifest } = enterExtension(place);
  const known = lastKnown(extension, name);
  // Only the running extension knows a server that it adds later, or a setting from the host's own environment.
  const named = await declared(extension, manifest, name, known).catch((error) => known ?? Promise.reject(error));
  // Code that has run had an extension of its own, whose secrets the login must hide too.
  const current = currentExtension();
  if ("kind" in named) return new Login(current, named);
  const label = labelOf({ name });
  if (!("url" in named))
    throw new SetupError(`${label} is a program, and takes no login. Give it what it needs in "env".`);
  const login = loginFor(current, name, named);
  if (!login) throw new SetupError(`${label} has an Authorization header, so a login would not be used. Remove it.`);
  return login;
}

function enterProject(dir: string | undefined): Manifest {
  if (dir === undefined && !existsSync("package.json"))
    throw new SetupError("this folder is no extension. Add --dir <folder>, or --extension <name> if it is installed.");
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

async function declared(extension: Extension, manifest: Manifest, name: string, known?: Named): Promise<Named> {
  const [servers, apis] = [manifest.mcpServers, manifest.openapi].map((all) => Object.keys(all ?? {}));
  const server = servers?.includes(name) && manifest.mcpServers?.[name];
  if (server) return "url" in server ? expandVariables(extension, labelOf({ name }), server) : server;

  const found = new Map<string, Named>();
  const watch = ({ events }: Extension): void =>
    void events.on("mcp-server", (...named) => found.set(...named)).on("account", (one) => found.set(one.name, one));
  const api = apis?.includes(name) && manifest.openapi?.[name];
  const missing = missingSettings(manifest.env);
  if (api) {
    watch(extension);
    await apiSource(extension, { [name]: api }).prepare?.();
    if (!found.has(name)) throw new SetupError(`API "${name}" takes no login until its entry has "oauth".`);
  } else if (missing.length > 0 && known) return known;
  else if (manifest.tools || manifest.provider || manifest.channel)
    await withExtension(manifest.folder, { purpose: "look", onCreated: watch }, async () => {});

  const named = found.get(name);
  // The code has loaded with placeholders for the missing settings.
  const needed = missing.filter((one) => process.env[one] && JSON.stringify(named ?? "").includes(process.env[one]));
  if (needed.length > 0) throw new SetupError(`the login to ${name} needs a setting. Set ${needed.join(", ")} first.`);
  if (named) return named;
  const names = [...new Set([...(servers ?? []), ...(apis ?? []), ...found.keys()])];
  const hint = didYouMean(name, names) || (names.length > 0 ? ` It has ${names.join(", ")}.` : "");
  throw new SetupError(`${manifest.name} has no account, API or MCP server "${name}".${hint}`);
}

/** The service of that name, as a running extension last had it. */
function lastKnown(extension: Extension, name: string): Named | undefined {
  const logins = loginsIn(loginsFolder(extension)).filter(({ server }) => server === name);
  const { kind, url, wanted } = logins.find((login) => login.wanted) ?? logins[0] ?? {};
  if (!url) return undefined;
  if (!kind) return { url, type: wanted?.type, oauth: wanted?.oauth };
  return wanted?.oauth && { kind, name, url, oauth: wanted.oauth };
}
