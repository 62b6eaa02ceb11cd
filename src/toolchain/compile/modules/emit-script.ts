import { dirname, posix } from "node:path";
import { MARKERS } from "../../../core/extension/signatures.js";
import { LOADER_FILE } from "../../../start/modules/loader/files.js";
import { isRelative } from "../../../start/modules/loader/module-map.js";
import { portablePath } from "../../../start/modules/record.js";
import type { TypeScriptProject } from "../checker/project.js";
import { applyEdits, type Edit } from "../edits.js";
import { declaredFormat } from "./formats.js";
import { asRelative, type Layout } from "./layout.js";
import { folderOfHead } from "./named-files.js";
import { type Reference, type Scan, scanModule } from "./scan.js";
import { transformFile } from "./transform.js";
import { isConverted, type Link, type Script } from "./types.js";

/** Stands for esbuild's helper, so that a function which is sent elsewhere as text, as to a browser, still runs. */
const KEEP_NAME = '((target, value) => Object.defineProperty(target, "name", { value, configurable: true }))';

/** One script's compiled file and its source map. `marked` is its source with the checker's markers. */
export async function emitScript(
  project: TypeScriptProject,
  layout: Layout,
  script: Script,
  marked: string,
  importsLoader: boolean,
): Promise<Record<string, string>> {
  const name = layout.fileOf(script);
  let { code, map, scan } = await transformScript(project, script, marked, false);
  // esbuild renames a function or class that shadows another, which code would see in its `name`.
  const isRenamed = scan.functions.some(({ name = "" }) => !name.startsWith("__") && !marked.includes(name));
  if (isRenamed) ({ code, map, scan } = await transformScript(project, script, marked, true));

  const edits = [
    ...relink(layout, script, scan),
    ...expandAliases(project, script, scan),
    ...scan.importMetas.map((range) => ({ ...range, text: "(__golem.relocate(import.meta))" })),
    ...(isRenamed ? scan.nameHelpers.map((range) => ({ ...range, text: KEEP_NAME })) : []),
    ...moveMarkersLast(code, scan),
  ];
  const loader = importsLoader ? JSON.stringify(layout.link(name, layout.prefix + LOADER_FILE)) : undefined;
  const prologue = (script.format === "esm" ? esmPrologue : commonJsPrologue)(script, loader, code).join(" ");
  return project.memo.get(`files ${script.file}`, [name, code, map, prologue, JSON.stringify(edits)], () => {
    const sourceMap = JSON.parse(map) as { mappings: string };
    const mappings = (prologue && ";") + sourceMap.mappings;
    return {
      [name]: `${prologue && `${prologue}\n`}${applyEdits(code, edits)}//# sourceMappingURL=${posix.basename(name)}.map\n`,
      [`${name}.map`]: JSON.stringify({ ...sourceMap, sources: [layout.urlFrom(name, script.file)], mappings }),
    };
  });
}

export function asksWhereItIs({ scan }: Script): boolean {
  return scan.importMetas.length > 0 || scan.globals.has("__dirname") || scan.globals.has("__filename");
}

async function transformScript(
  project: TypeScriptProject,
  script: Script,
  marked: string,
  keepNames: boolean,
): Promise<{ code: string; map: string; scan: Scan }> {
  const { file, format } = script;
  const tsconfigRaw = project.configs.forTransform(file);
  const inputs = [marked, tsconfigRaw, format, isConverted(script)];
  return project.memo.get(`code ${keepNames} ${file}`, inputs, async () => {
    const { code, map } = await transformFile(project.pathOf(file), marked.replace(/^#!/, "//"), {
      tsconfigRaw,
      format: isConverted(script) ? "cjs" : undefined,
      define: format === "cjs" ? { "import.meta": "__golemMeta" } : {},
      sourcemap: "external",
      sourcesContent: false,
      keepNames,
    });
    return { code, map, scan: project.parse(code, scanModule) };
  });
}

function relink(layout: Layout, script: Script, { references }: Scan): Edit[] {
  const unused = new Set(script.links);
  return references.flatMap(({ start, end, attributesEnd, specifier, kind }) => {
    // One file may be imported in two ways, as text and as bytes. The references come in the order of their links.
    const alike = script.links.filter(
      ({ reference: first }) =>
        first.specifier === specifier &&
        (first.kind === kind || (first.kind === "import" && kind === "require" && isConverted(script))),
    );
    const link = alike.find((one) => unused.has(one)) ?? alike[0];
    if (!link) return [];
    unused.delete(link);
    const text = JSON.stringify(specifierFor(layout, script, link, kind));
    return [{ start, end: link.target.kind === "external" ? end : attributesEnd, text }];
  });
}

function specifierFor(layout: Layout, script: Script, link: Link, kind: Reference["kind"]): string {
  const { target, reference, suffix = "" } = link;
  const from = layout.fileOf(script);
  if (target.kind === "external") {
    const path = kind === "require" ? layout.pathFrom(from, target.file) : layout.urlFrom(from, target.file);
    return layout.packageSpecifier(target, reference.specifier, script.file) ?? path;
  }
  if (kind === "require") return layout.link(from, layout.fileOf(target));
  // By Node's rule the default of CommonJS is all its exports. That holds where the author has asked for CommonJS.
  const takesFacade =
    target.kind === "script" &&
    needsFacade(target) &&
    (kind === "dynamic" || declaredFormat(target.file) === undefined);
  return layout.link(from, takesFacade ? layout.facadeOf(target) : layout.fileOf(target)) + suffix;
}

export function needsFacade(script: Script): boolean {
  return isConverted(script) && script.scan.hasDefaultExport;
}

/** At run time nothing knows tsconfig's `paths`, so `@/plugins/${name}` becomes a relative path. */
function expandAliases({ configs }: TypeScriptProject, { file }: Script, { computed }: Scan): Edit[] {
  return computed.flatMap(({ start, head }) => {
    const folder = isRelative(head) ? undefined : folderOfHead(head, file, configs);
    if (!folder) return [];
    const path = JSON.stringify(asRelative(portablePath(dirname(file), folder))).slice(1, -1);
    return [{ start: start + 1, end: start + 1 + head.lastIndexOf("/"), text: path.replace(/[`$']/g, "\\$&") }];
  });
}

/** A marker counts only at the very end of its function, and lowering `await using` puts code after it. */
function moveMarkersLast(code: string, { functions }: Scan): Edit[] {
  return [...code.matchAll(MARKERS)].flatMap(({ 0: marker, index }) => {
    const end = functions.findLast(({ start, end }) => start < index && index < end)?.end;
    const isLast = !end || code.slice(index + marker.length, end - 1).trim() === "";
    return isLast ? [] : [{ start: end - 1, text: marker }];
  });
}

/** An ES module may use the globals of CommonJS, unless it asks whether they exist. */
function esmPrologue({ scan }: Script, loader: string | undefined): string[] {
  const values: Record<string, string> = {
    require: 'process.getBuiltinModule("node:module").createRequire(import.meta.url)',
    __dirname: "__golem.relocate(import.meta).dirname",
    __filename: "__golem.relocate(import.meta).filename",
  };
  const used = Object.keys(values).filter((name) => scan.globals.has(name) && !scan.probed.has(name));
  return [
    ...(loader ? [`import __golem from ${loader};`] : []),
    ...used.map((name) => `var ${name} = ${values[name]};`),
  ];
}

function commonJsPrologue(script: Script, loader: string | undefined, code: string): string[] {
  const isStrict = isConverted(script) || script.scan.isStrict;
  const location = "__filename = __golemMeta.filename; __dirname = __golemMeta.dirname;";
  const declaresOwn = /^(const|let) __(dir|file)name\b/m.test(code);
  return [
    ...(isStrict ? ['"use strict";'] : []),
    ...(loader ? [`var __golemMeta = require(${loader}).metaOf(module.filename);`, declaresOwn ? "" : location] : []),
  ];
}
