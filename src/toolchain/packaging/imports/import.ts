import type { Settings } from "../../../core/environment/settings.js";
import { SetupError } from "../../../core/protocol/errors.js";
import { extensionNameOf, extensionNameProblem } from "../../../core/protocol/names.js";
import type { McpServer } from "../../../features/mcp/config.js";
import { type Api, withoutQuery } from "../../../features/openapi/config.js";

/**
 * An MCP server or an API that is installed with no project. Its entry is decided once, and an install stores this, so
 * that an upgrade fetches only a newer package or document.
 */
export type Import = { name: string; env: Settings } & (
  | { server: Partial<McpServer>; npm: { spec: string; bin?: string } }
  | { server: McpServer; subject: string }
  | { api: Api; subject: string }
);

/** An import, with what the person has given or has yet to give for it. */
export interface Prepared {
  source: { imported: Import };
  /** The values of settings. They are stored apart from the import, which holds no secret of an entry. */
  settings: Map<string, string>;
  warnings: string[];
}

export function labelOfImport(imported: Import): string {
  if ("api" in imported) return withoutQuery(imported.api.spec);
  return `the MCP server ${"npm" in imported ? imported.npm.spec : imported.name}`;
}

/** Words that say what kind of thing something is, and not which. */
const KIND = /^(mcp|server|api|rest|web|http|openapi|swagger|www|js|py|index|main|v?\d+)$/;

/** The extension's name: the one that was given, or else what is particular in the first text that has any. */
export function nameFrom(given: string | undefined, texts: string[]): string {
  const particular = (text: string): string =>
    extensionNameOf(text)
      .split("-")
      .filter((word) => !KIND.test(word))
      .join("-");
  const name = given ?? texts.map(particular).find(Boolean);
  const problem = name ? extensionNameProblem(name) : "it needs a name.";
  if (name && !problem) return name;
  throw new SetupError(`${problem} Give one with --name, as in: --name notes`);
}

/** The labels of a host that may name its service, as `notion` in mcp.notion.com. An address of numbers has none. */
export function labelsOf({ hostname }: URL): string[] {
  return hostname.split(".").slice(0, -1);
}

/** Such as `NOTES_API_KEY`. */
export function settingName(...words: string[]): string {
  const name = extensionNameOf(words.join(" ")).replaceAll("-", "_").toUpperCase();
  return name.replace(/^(?=\d)/, "_");
}
