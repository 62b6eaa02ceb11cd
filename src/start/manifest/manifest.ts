import { existsSync, realpathSync } from "node:fs";
import { join, resolve } from "node:path";
import { type PackageJson, readPackageJson } from "../../core/environment/package-json.js";
import { readSettings, type Settings } from "../../core/environment/settings.js";
import type { PermissionRules } from "../../core/extension/extension.js";
import { SetupError } from "../../core/protocol/errors.js";
import { extensionNameOf } from "../../core/protocol/names.js";
import { fields, listOf, oneOf, optional, string, word } from "../../core/protocol/shape.js";
import { type McpServers, readMcpServers } from "../../features/mcp/config.js";
import { type Apis, readApis } from "../../features/openapi/config.js";
import { type Entrypoint, readEntrypoint } from "./entrypoint.js";

export interface Component {
  id: string;
  entrypoint: Entrypoint;
}

export interface GolemSection {
  tools?: Entrypoint;
  provider?: Component;
  channel?: Component;
  env?: Settings;
  permissions?: PermissionRules;
  uses?: string[];
  mcpServers?: McpServers;
  openapi?: Apis;
}

export interface Manifest extends GolemSection {
  folder: string;
  name: string;
  packageJson: PackageJson;
}

export type Overrides = Partial<Pick<Manifest, "name" | "tools" | "provider" | "channel">>;

const component = optional(fields<Component>({ id: word, entrypoint: readEntrypoint }));
const names = optional(listOf(word));

const readSection = fields<GolemSection>({
  tools: optional(readEntrypoint),
  provider: component,
  channel: component,
  env: optional(readSettings),
  permissions: optional(
    fields<PermissionRules>({
      mode: optional(oneOf("open", "ask", "read-only")),
      allow: names,
      ask: names,
      deny: names,
    }),
  ),
  uses: names,
  mcpServers: optional(readMcpServers),
  openapi: optional(readApis),
});

/** A folder's `golem` section as it is, whether or not it makes an extension. */
export function readPartialManifest(path: string): Manifest {
  if (!existsSync(path)) throw new SetupError(`there is no folder ${resolve(path)}.`);
  const folder = realpathSync(path);
  const file = join(folder, "package.json");
  const packageJson = readPackageJson(folder) ?? {};
  const section = optional(readSection)(packageJson.golem, `${file}: golem`);
  const name = extensionNameOf(optional(string)(packageJson.name, `${file}: name`) ?? "");
  return { ...section, folder, name, packageJson };
}

export function readManifest(path: string, overrides: Overrides = {}): Manifest {
  const manifest = { ...readPartialManifest(path), ...overrides };
  const file = join(manifest.folder, "package.json");
  if (entrypointsOf(manifest).length === 0 && !manifest.mcpServers && !manifest.openapi) {
    const found = existsSync(file) ? `${file} has no "golem" section that names any` : `there is no ${file}`;
    throw new SetupError(
      `no tools, provider or channel: ${found}.\n` +
        'Add "golem": { "tools": "./src/index.ts:tools" } to package.json, or make a project with `golem new <dir>`.',
    );
  }
  if (!manifest.name) throw new SetupError(`the extension has no name. Add "name" to ${file}, or pass --name.`);
  return manifest;
}

export function entrypointsOf({ tools, provider, channel }: GolemSection): Entrypoint[] {
  return [tools, provider?.entrypoint, channel?.entrypoint].filter((entrypoint) => entrypoint !== undefined);
}
