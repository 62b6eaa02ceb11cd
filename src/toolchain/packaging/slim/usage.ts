import { readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { SDK_NAME } from "../../../core/environment/own-package.js";
import { packageOfSpecifier } from "../../../core/environment/package-json.js";
import { DECLARATION, SCRIPT, TYPESCRIPT } from "../../../core/environment/source-files.js";
import { IMPORT_HOOKS_FILE } from "../../../start/modules/loader/files.js";

// These patterns read text and not syntax, since the code may be anybody's build. A wrong match keeps a spare package.
const IMPORT = /\b(?:from|import|\w*require\w*|resolve)\s*\(?\s*["'`]([@\w][^"'`\s]*)["'`]/gi;
/** The features that code uses by naming them. */
const NAMED_FEATURES = ["mcp", "oauth", "openapi", "search"];
/** Finds a schema library that was bundled into the code, and so is in no package of its own. */
const VENDOR = /\bvendor:\s*["'`](\w+)["'`]/g;
const TEST = /\.(test|spec)\.\w+$/;

export interface Usage {
  /** The packages that the code imports, whether or not it declares them. */
  imports: string[];
  /** Keys of `golemRuntime` in this package's package.json, or `toolchain` for all of it. */
  features: string[];
}

/** What the code of one installed package may ask for at run time. */
export function usageOf(folder: string): Usage {
  const scripts = scriptsIn(folder);
  // Only a build that names modules at run time can reach TypeScript that it was not compiled from.
  const hasLoader = scripts.some((file) => basename(file) === IMPORT_HOOKS_FILE);
  const texts = scripts.flatMap((file) => (hasLoader || !TYPESCRIPT.test(file) ? [readFileSync(file, "utf8")] : []));
  const matches = (pattern: RegExp): string[] =>
    texts.flatMap((text) => [...text.matchAll(pattern)].map(([, found = ""]) => found));
  const specifiers = matches(IMPORT);
  const features = {
    loader: hasLoader,
    ...Object.fromEntries(NAMED_FEATURES.map((name) => [name, texts.some((text) => isNamedIn(text, name))])),
    toolchain: specifiers.includes(`${SDK_NAME}/testing`),
  };
  return {
    imports: [...new Set(specifiers.map(packageOfSpecifier))],
    features: [...Object.entries(features).flatMap(([name, isUsed]) => (isUsed ? [name] : [])), ...matches(VENDOR)],
  };
}

function isNamedIn(text: string, name: string): boolean {
  return new RegExp(`\\b${name}\\s*(?:[(),:;}]|as\\b)|\\.${name}\\b|["']${name}["']\\s*[\\]:]`).test(text);
}

function scriptsIn(folder: string): string[] {
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) return entry.name === "node_modules" ? [] : scriptsIn(path);
    return entry.isFile() && SCRIPT.test(path) && !DECLARATION.test(path) && !TEST.test(path) ? [path] : [];
  });
}
