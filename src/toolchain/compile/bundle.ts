import { dirname, join, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { type BuildFailure, type BuildOptions, type BuildResult, build, type Message, type Plugin } from "esbuild";
import { readText } from "../../runtime/manifest/package-json.js";
import { DIST } from "../../runtime/modules/dist.js";
import { type BuildRecord, type CompileRequest, portablePath } from "../../runtime/modules/record.js";
import { SetupError } from "../../runtime/protocol/errors.js";
import { externalPackages } from "./externals.js";
import { LOCATION_DEFINES, locationPrelude, withOwnLocation } from "./own-location.js";

export interface Survey {
  /** The author's files that run. */
  sources: string[];
  /** The files and manifests of the packages that they import. */
  dependencyFiles: string[];
  /** The names of those packages. */
  packages: string[];
  usesRequire: boolean;
}

/** Output names are the sources' paths from `base`, after `prefix`. */
export interface Layout {
  base: string;
  prefix: string;
}

export const SCRIPT = /\.[cm]?[jt]sx?$/;

/** Finds what the entrypoints import, and their syntax errors. */
export async function surveyImports(request: CompileRequest): Promise<Survey> {
  const seen = { files: new Set<string>(), packages: new Set<string>() };
  const plugins = [externalPackages(request, seen), sourceLoader(new Map())];
  const { metafile } = await runEsbuild(request, { outbase: request.root, plugins });
  const imports = Object.values(metafile.inputs).flatMap((input) => input.imports);
  return {
    sources: Object.keys(metafile.inputs).map((path) => resolve(request.root, path)),
    dependencyFiles: [...seen.files],
    packages: [...seen.packages],
    usesRequire: imports.some(({ kind, external }) => external && kind.startsWith("require")),
  };
}

/** `marked` holds the sources that the checker has put its markers in. */
export async function bundle(
  request: CompileRequest,
  survey: Survey,
  marked: Map<string, string>,
  { base, prefix }: Layout,
): Promise<{ files: Record<string, string>; modules: BuildRecord["modules"] }> {
  const { root, target } = request;
  const outdir = join(root, DIST);
  const texts = new Map<string, string>();
  let needsPrelude = survey.usesRequire;
  for (const file of survey.sources.filter((source) => SCRIPT.test(source))) {
    const text = marked.get(file) ?? readText(file) ?? "";
    const located = withOwnLocation(text, portablePath(root, file));
    needsPrelude ||= located !== text || /\brequire\b/.test(text);
    texts.set(file, located);
  }
  // Flat names keep every output the same distance from the package's root.
  const names = request.entries.map((entry) => portablePath(base, resolve(root, entry)).replace(SCRIPT, ""));
  const flat = names.map((name) => name.replace(/[^\w.-]+/g, "-"));
  const { outputFiles, metafile } = await runEsbuild(request, {
    entryPoints: request.entries.map((entry, index) => ({
      in: resolve(root, entry),
      out: prefix + flat[index] + (flat.indexOf(flat[index] as string) === index ? "" : `-${index}`),
    })),
    chunkNames: `${prefix}chunk-[hash]`,
    plugins: [externalPackages(request), sourceLoader(texts)],
    sourcemap: true,
    sourcesContent: false,
    legalComments: "inline",
    define: LOCATION_DEFINES,
    banner: needsPrelude ? { js: locationPrelude(request, prefix) } : {},
  });

  const files: Record<string, string> = {};
  for (const { path, text } of outputFiles) {
    files[portablePath(outdir, path)] =
      path.endsWith(".map") && target === "cache" ? withAbsoluteSources(text, path) : text;
  }
  const modules: BuildRecord["modules"] = {};
  for (const [path, { entryPoint }] of Object.entries(metafile.outputs)) {
    if (!entryPoint || !request.entries.includes(entryPoint)) continue;
    const commonjs = metafile.inputs[entryPoint]?.format === "cjs" || undefined;
    modules[entryPoint] = { file: portablePath(outdir, resolve(root, path)), commonjs };
  }
  return { files, modules };
}

async function runEsbuild(
  { root, entries, target }: CompileRequest,
  options: BuildOptions,
): Promise<BuildResult<{ write: false; metafile: true }>> {
  const isModulePackage = target === "dist" && /"type"\s*:\s*"module"/.test(readText(join(root, "package.json")) ?? "");
  try {
    return await build({
      absWorkingDir: root,
      entryPoints: entries.map((entry, index) => ({ in: resolve(root, entry), out: String(index) })),
      outdir: join(root, DIST),
      outExtension: { ".js": isModulePackage ? ".js" : ".mjs" },
      bundle: true,
      splitting: true,
      format: "esm",
      platform: "node",
      target: "node20.19",
      // Node's own rules, without the "module" condition and field that only bundlers follow.
      conditions: [],
      mainFields: ["main"],
      ignoreAnnotations: true,
      allowOverwrite: true,
      logLevel: "silent",
      ...options,
      write: false,
      metafile: true,
    });
  } catch (error) {
    const { errors } = error as Partial<BuildFailure>;
    throw errors ? new SetupError(errors.slice(0, 10).map(formatMessage).join("\n")) : error;
  }
}

function formatMessage({ text, location }: Message): string {
  const fix = text.startsWith("Could not resolve") ? ". Correct the path, or install the package with npm." : "";
  if (!location) return text + fix;
  const { file, line, column, lineText } = location;
  const written = lineText.replace(/;\/\*!golem:.*?\*\//g, "").trim();
  return `${file}:${line}:${column + 1}: ${text}${fix}\n    ${written.slice(0, 160)}`.trimEnd();
}

function sourceLoader(texts: Map<string, string>): Plugin {
  return {
    name: "sources",
    setup(bundler) {
      bundler.onLoad({ filter: SCRIPT }, ({ path }) => {
        const loader = /[jt]sx?$/.exec(path)?.[0] as "js" | "jsx" | "ts" | "tsx";
        return { contents: texts.get(path) ?? readText(path), loader, resolveDir: dirname(path) };
      });
    },
  };
}

/** The cache's folder is chosen later, so its maps cannot be relative to it. */
function withAbsoluteSources(text: string, mapFile: string): string {
  const map = JSON.parse(text) as { sources: string[] };
  const absolute = (source: string): string =>
    pathToFileURL(fileURLToPath(new URL(source, pathToFileURL(mapFile)))).href;
  return JSON.stringify({ ...map, sources: map.sources.map(absolute) });
}
