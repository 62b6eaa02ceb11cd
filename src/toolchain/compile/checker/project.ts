import { createRequire } from "node:module";
import { basename, dirname, join, posix, resolve } from "node:path";
import { API, formatDiagnostics, ModuleKind, ModuleResolutionKind, type Program, ScriptTarget } from "typescript/sync";
import { isFile } from "../../../runtime/manifest/entrypoint.js";
import { SDK_NAME, SDK_ROOT } from "../../../runtime/manifest/own-package.js";
import { findPackage, readPackageJson } from "../../../runtime/manifest/package-json.js";
import { SetupError } from "../../../runtime/protocol/errors.js";
import { SCRIPT } from "../bundle.js";

type Options = Parameters<API["createProgram"]>[1];

export const DECLARATION = /\.d\.[cm]?ts$/;

/** Resolves imports as leniently as the bundler does. */
const AS_BUNDLED = { module: ModuleKind.Preserve, moduleResolution: ModuleResolutionKind.Bundler };

/** A package's TypeScript settings, and the checker's process. */
export class TypeScriptProject {
  readonly root: string;
  /** Those that were read, and the package's own even if it is absent. */
  readonly configFiles: string[];
  readonly #api: API;
  readonly #config: ReturnType<API["parseConfigFile"]> | undefined;

  constructor(root: string) {
    this.root = root;
    this.#api = new API({ cwd: root });
    const configFile = findConfig(root);
    this.#config = configFile ? this.#api.parseConfigFile(configFile) : undefined;
    this.configFiles = [join(root, "tsconfig.json"), ...(configFile ? this.#withBases(configFile, []) : [])];
  }

  programForSignatures(sources: string[]): Program {
    const scripts = sources.filter((file) => SCRIPT.test(file));
    const beside = scripts.map(declarationBeside).filter((file) => file !== undefined);
    const ambient = this.#config?.fileNames.filter((file) => DECLARATION.test(file)) ?? [];
    // Without strictNullChecks the checker erases `null` and `undefined` from every type.
    const options = { ...this.#options(), ...AS_BUNDLED, strictNullChecks: true, allowJs: true };
    return this.#api.createProgram([...scripts, ...beside, ...ambient], options);
  }

  /** The author's whole project under their own settings. Throws its errors. */
  checkedProgram(sources: string[]): Program {
    const isOwnConfig = this.configFiles[1] === this.configFiles[0];
    const listed = isOwnConfig ? (this.#config?.fileNames ?? []) : [];
    const inDist = (file: string): boolean => resolve(file).startsWith(join(this.root, "dist", "/"));
    const files = [...listed.filter((file) => !inDist(file)), ...sources.filter((file) => SCRIPT.test(file))];
    const emit = {
      noEmit: false,
      declaration: true,
      emitDeclarationOnly: true,
      declarationMap: false,
      composite: false,
    };
    const output = {
      rootDir: resolve("/"),
      outDir: join(this.root, "dist"),
      declarationDir: undefined,
      incremental: false,
    };
    const program = this.#api.createProgram(files, { ...this.#options(), ...emit, ...output, allowJs: true });
    const errors = [
      program.getSyntacticDiagnostics(),
      program.getGlobalDiagnostics(),
      program.getSemanticDiagnostics(),
    ].flat();
    if (errors.length > 0) throw new SetupError(`the type check failed:\n${formatDiagnostics(errors, program).trim()}`);
    return program;
  }

  /** Without the compiler's own libraries, which change only with this package. */
  filesOf(program: Program): string[] {
    const isLibrary = (file: string): boolean =>
      /[\\/]@typescript[\\/]|^bundled:/.test(file) && basename(file).startsWith("lib.");
    return program.getSourceFileNames().flatMap((file) => (isLibrary(file) ? [] : [resolve(file)]));
  }

  close(): void {
    this.#api.close();
  }

  #options(): Options {
    const defaults = { ...AS_BUNDLED, target: ScriptTarget.ES2023, strict: true, allowImportingTsExtensions: true };
    const {
      baseUrl,
      pathsBasePath,
      paths = {},
      ...own
    } = (this.#config?.options ?? defaults) as Record<string, unknown>;
    // TypeScript 7 has dropped `baseUrl`, which older projects still set and the bundler still follows.
    const base = (baseUrl ?? pathsBasePath ?? this.root) as string;
    const mapped = Object.entries({ ...(paths as Record<string, string[]>), ...(baseUrl ? { "*": ["*"] } : {}) });
    const absolute = Object.fromEntries(
      mapped.map(([name, targets]) => [name, targets.map((to) => resolve(base, to))]),
    );
    if (!findPackage(this.root, SDK_NAME)) Object.assign(absolute, ownTypePaths());
    const types = findPackage(this.root, "@types/node") ? ["node"] : [];
    return { types, ...own, paths: absolute, skipLibCheck: true } as Options;
  }

  #withBases(file: string, seen: string[]): string[] {
    if (seen.includes(file) || !isFile(file)) return [];
    const { extends: bases = [] } = (this.#api.readConfigFile(file).config ?? {}) as { extends?: string | string[] };
    return [file, ...[bases].flat().flatMap((base) => this.#withBases(resolveBase(file, base), [...seen, file]))];
  }
}

export function declarationBeside(file: string): string | undefined {
  const declaration = file.replace(/\.([cm]?)js$/, ".d.$1ts");
  return declaration !== file && isFile(declaration) ? declaration : undefined;
}

/** The declarations of this copy's entry points, as `paths` lists them. */
function ownTypePaths(): Record<string, string[]> {
  const entryPoints = readPackageJson(SDK_ROOT)?.exports as Record<string, { types?: string }>;
  return Object.fromEntries(
    Object.entries(entryPoints).flatMap(([subpath, { types }]) =>
      types ? [[posix.join(SDK_NAME, subpath), [join(SDK_ROOT, types)]]] : [],
    ),
  );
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
