import { createRequire } from "node:module";
import { basename, dirname, join, resolve } from "node:path";
import { type API, JsxEmit, ScriptTarget } from "typescript/sync";
import { isFile } from "../../../core/environment/source-files.js";
import { SetupError } from "../../../core/protocol/errors.js";
import { portablePath } from "../../../start/modules/record.js";
import type { FileStates } from "../file-states.js";

export interface Config {
  file: string;
  fileNames: Set<string>;
  options: Record<string, unknown>;
  /** `paths`, with absolute targets. */
  aliases: Record<string, string[]>;
  references: string[];
  forTransform: string;
}

/** The settings that change what code means, and that esbuild takes as they are. */
const FOR_TRANSFORM = [
  ...["experimentalDecorators", "useDefineForClassFields", "verbatimModuleSyntax", "strict", "alwaysStrict"],
  ...["jsxFactory", "jsxFragmentFactory", "jsxImportSource"],
];
const JSX_MODES: Record<number, "react-jsx" | "react-jsxdev"> = {
  [JsxEmit.ReactJSX]: "react-jsx",
  [JsxEmit.ReactJSXDev]: "react-jsxdev",
};

const NO_CONFIG = forTransform({});

/** The tsconfig files that govern a project's sources. A workspace package has its own. */
export class Configs {
  /** The tsconfig files that were read, and the package's own even if it is absent. */
  readonly files: Set<string>;
  readonly #api: API;
  readonly #root: string;
  readonly #states: FileStates;
  readonly #nearest = new Map<string, string | undefined>();
  readonly #parsed = new Map<string, Config>();
  readonly #bySource = new Map<string, Config | undefined>();

  constructor(api: API, root: string, states: FileStates) {
    this.#states = states;
    this.#api = api;
    this.#root = root;
    this.files = new Set([join(root, "tsconfig.json")]);
  }

  /** The nearest one from the source's folder, or `from`, up or, if that only refers to others, the one that has the file. */
  of(source: string, from?: string): Config | undefined {
    const key = from ? `${from}\0${source}` : source;
    if (!this.#bySource.has(key)) {
      const folder = from ?? dirname(source);
      if (!this.#nearest.has(folder)) this.#nearest.set(folder, findConfig(folder));
      const nearest = this.#nearest.get(folder);
      const tree = new Set(nearest ? [this.#parse(nearest)] : []);
      for (const { fileNames, references } of tree) {
        if (fileNames.has(source)) break;
        for (const file of references.filter(isFile)) tree.add(this.#parse(file));
      }
      this.#bySource.set(key, [...tree].find(({ fileNames }) => fileNames.has(source)) ?? [...tree][0]);
    }
    return this.#bySource.get(key);
  }

  /** A source's settings as JSON, for esbuild's `tsconfigRaw`. */
  forTransform(source: string): string {
    return this.of(source)?.forTransform ?? NO_CONFIG;
  }

  #parse(file: string): Config {
    const known = this.#parsed.get(file);
    if (known) return known;
    this.#readWithBases(file, []);
    const parsed = this.#api.parseConfigFile(file);
    const { baseUrl, pathsBasePath, paths = {}, ...options } = parsed.options as Record<string, unknown>;
    // TypeScript 7 has dropped `baseUrl`, which older projects still set and `tsx` still follows.
    const base = (baseUrl ?? pathsBasePath ?? dirname(file)) as string;
    const mapped = Object.entries({ ...(baseUrl ? { "*": ["*"] } : {}), ...(paths as Record<string, string[]>) });
    const config: Config = {
      file,
      fileNames: new Set(parsed.fileNames.map((name) => resolve(name))),
      options,
      forTransform: forTransform(options),
      aliases: Object.fromEntries(mapped.map(([name, targets]) => [name, targets.map((to) => resolve(base, to))])),
      references: (parsed.projectReferences ?? []).map(({ path }) =>
        path.endsWith(".json") ? resolve(path) : resolve(path, "tsconfig.json"),
      ),
    };
    this.#parsed.set(file, config);
    return config;
  }

  #readWithBases(file: string, seen: string[]): void {
    if (seen.includes(file) || !isFile(file)) return;
    this.files.add(file);
    this.#states.of(file);
    const { config, error } = this.#api.readConfigFile(file);
    if (error) {
      const line = (error.startPosition?.line ?? 0) + 1;
      throw new SetupError(`${portablePath(this.#root, file)}:${line}: ${error.text} Correct the file's JSON.`);
    }
    const { extends: bases = [] } = (config ?? {}) as { extends?: string | string[] };
    for (const base of [bases].flat()) this.#readWithBases(resolveBase(file, base), [...seen, file]);
  }
}

function forTransform({ jsx, target, ...options }: Config["options"]): string {
  const given = Object.entries(options).filter(([name]) => FOR_TRANSFORM.includes(name));
  const useDefineForClassFields = typeof target !== "number" || target >= ScriptTarget.ES2022;
  return JSON.stringify({
    compilerOptions: { useDefineForClassFields, jsx: JSX_MODES[jsx as number], ...Object.fromEntries(given) },
  });
}

/** The paths that `paths` and `baseUrl` give a specifier, best first. */
export function aliasTargets(config: Config | undefined, specifier: string): string[] {
  const aliases = Object.entries(config?.aliases ?? {});
  const fixedPart = (pattern: string): number => (pattern.includes("*") ? pattern.indexOf("*") : Number.MAX_VALUE);
  return aliases
    .sort(([a], [b]) => fixedPart(b) - fixedPart(a))
    .flatMap(([pattern, targets]) => {
      const [before = "", after] = pattern.split("*");
      if (after === undefined) return specifier === pattern ? targets : [];
      if (!specifier.startsWith(before) || !specifier.endsWith(after)) return [];
      const matched = specifier.slice(before.length, specifier.length - after.length);
      return targets.map((target) => target.replace("*", () => matched));
    });
}

/** An installed package is not part of the project around it. */
function findConfig(folder: string): string | undefined {
  const found = ["tsconfig.json", "jsconfig.json"].map((name) => join(folder, name)).find(isFile);
  const parent = dirname(folder);
  return found ?? (parent === folder || basename(parent) === "node_modules" ? undefined : findConfig(parent));
}

function resolveBase(from: string, base: string): string {
  for (const specifier of [base, `${base}/tsconfig.json`]) {
    try {
      return createRequire(from).resolve(specifier);
    } catch {
      // The other spelling may resolve; if neither does, the compiler ignores this base too.
    }
  }
  return base;
}
