import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { readText } from "../../runtime/manifest/package-json.js";
import type { CompileRequest } from "../../runtime/modules/record.js";

// Compiled code lives in the cache or in dist, but a module must still find its files beside its source.

const ASKS_WHERE_IT_IS = /\bimport\.meta\b|\b__(?:dir|file)name\b/;

const NAMES_A_FILE =
  /new URL\(\s*["'`]([^"'`$]+)["'`]\s*,\s*import\.meta\.url|(?:import\.meta\.dirname|__dirname)((?:\s*,\s*["'][^"']+["'])+)\s*\)/g;

/** The files that a source names by a fixed path from its own, as in `new URL("./data.json", import.meta.url)`. */
export function filesNamedBy(source: string): string[] {
  const paths = [...(readText(source) ?? "").matchAll(NAMES_A_FILE)].map(([, url, parts = ""]) =>
    join(dirname(source), ...(url ? [url] : parts.split(/["']/).filter((_, index) => index % 2 === 1))),
  );
  return paths.filter((path) => existsSync(path));
}

export const LOCATION_DEFINES = {
  "import.meta": "__golemMeta",
  __dirname: "__golemMeta.dirname",
  __filename: "__golemMeta.filename",
};

/** The declaration shares the first line, so line numbers stay true. */
export function withOwnLocation(text: string, sourcePath: string): string {
  if (!ASKS_WHERE_IT_IS.test(text)) return text;
  const url = sourcePath.split("/").map(encodeURIComponent).join("/");
  return `var __golemMeta = __golemMetaOf(${JSON.stringify(`./${url}`)});${text.replace(/^#!/, "//")}`;
}

export function locationPrelude({ root, target }: CompileRequest, prefix: string): string {
  const rootUrl =
    target === "cache"
      ? JSON.stringify(pathToFileURL(join(root, "/")).href)
      : `new URL(${JSON.stringify(prefix ? "../../" : "../")}, import.meta.url)`;
  return `import { createRequire as __golemCreateRequire } from "node:module";
import { dirname as __golemDirname } from "node:path";
import { fileURLToPath as __golemPathOf } from "node:url";
const require = __golemCreateRequire(new URL("package.json", ${rootUrl}));
function __golemMetaOf(path) {
  const url = new URL(path, ${rootUrl}).href;
  const filename = __golemPathOf(url);
  const resolve = (name) => (/^[./]/.test(name) ? new URL(name, url).href : import.meta.resolve(name));
  return { url, filename, dirname: __golemDirname(filename), resolve };
}`;
}
