import { type PackageJson, readText } from "../../../core/environment/package-json.js";
import { isFile } from "../../../core/environment/source-files.js";
import { shellWord } from "../../../core/util/shell.js";
import { isWebAddress, withoutQuery } from "../../../features/openapi/config.js";
import { productionDependencies } from "../specs.js";

/** A tarball, or a repository at one of the hosts that npm knows. */
const PACKAGE_ADDRESS =
  /\.(tgz|tar\.gz|git)([#?]|$)|^https:\/\/(github\.com|gitlab\.com|bitbucket\.org)\/[^/]+\/[^/]+\/?(#|$)/;

export function isServerAddress(spec: string): boolean {
  return isWebAddress(spec) && !PACKAGE_ADDRESS.test(spec);
}

/** For what is plainly no package, the sentence that names the right command. */
export function adviceFor(spec: string): string | undefined {
  const text = (/\.(jsonc?|ya?ml|toml)$/i.test(spec) && isFile(spec) && readText(spec)) || "";
  if (/(^|[{,])\s*["']?(openapi|swagger)["']?\s*:/m.test(text)) return asApi(spec);
  if (/"(mcp|mcpServers|servers|context_servers)"|\bmcp_servers\b/.test(text)) return asServer(spec);
  const path = isServerAddress(spec) ? URL.parse(spec)?.pathname : undefined;
  if (path && /\.(json|ya?ml)$|\b(openapi|swagger|api-docs)\b/i.test(path)) return asApi(spec);
  return path && /\/(mcp|sse)\/?$/.test(path) ? asServer(spec) : undefined;
}

/** The same for what turned out to be no extension: a package, or an address that npm could not use. */
export function adviceAfter(spec: string, packageJson?: PackageJson): string {
  if (!packageJson) return isServerAddress(spec) ? `\n${asServer(spec)}\n${asApi(spec)}` : "";
  const { name, keywords, mcpName, bin } = packageJson;
  const words = JSON.stringify([name, keywords, mcpName, Object.keys(productionDependencies(packageJson))]);
  return bin && /mcp|modelcontextprotocol/i.test(words) ? `\n${asServer(spec)}` : "";
}

const asServer = (spec: string): string =>
  `To add an MCP server, run: golem install --mcp ${shellWord(withoutQuery(spec))}`;
const asApi = (spec: string): string =>
  `To add an API from its OpenAPI document, run: golem install --openapi ${shellWord(withoutQuery(spec))}`;
