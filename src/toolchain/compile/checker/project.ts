import { basename, dirname, join, posix, resolve } from "node:path";
import type { SourceFile } from "typescript/ast";
import { API, formatDiagnostics, ModuleKind, ModuleResolutionKind, type Program, ScriptTarget } from "typescript/sync";
import { SDK_NAME, SDK_ROOT } from "../../../runtime/manifest/own-package.js";
import { findPackage, packageOfSpecifier, readPackageJson } from "../../../runtime/manifest/package-json.js";
import { DECLARATION, importCandidates, isFile, SCRIPT } from "../../../runtime/manifest/source-files.js";
import { SetupError } from "../../../runtime/protocol/errors.js";
import { aliasTargets, type Config, Configs } from "./configs.js";

type Options = Parameters<API["createProgram"]>[1];

/** Resolves imports as leniently as our own resolver does. */
const LENIENT = { module: ModuleKind.Preserve, moduleResolution: ModuleResolutionKind.Bundler };

/** A package's TypeScript settings, and the checker's process. */
export class TypeScriptProject {
  readonly root: string;
  readonly configs: Configs;
  readonly #api: API;
  readonly #entry: string;

  constructor(root: string, entry: string) {
    this.root = root;
    this.#entry = entry;
    this.#api = new API({ cwd: root });
    this.configs = new Configs(this.#api, root);
  }

  get #config(): Config | undefined {
    return this.configs.of(this.#entry, this.root);
  }

  /** Gives JavaScript's syntax tree to `read`. */
  parse<Value>(code: string, read: (file: SourceFile) => Value): Value {
    const retained = this.#api.createSourceFile(join(this.root, "compiled.mjs"), code);
    try {
      return read(retained.sourceFile);
    } finally {
      retained.dispose();
    }
  }

  programForSignatures(scripts: string[]): Program {
    const beside = scripts.map(declarationBeside).filter((file) => file !== undefined);
    const ambient = this.#config?.fileNames.filter((file) => DECLARATION.test(file)) ?? [];
    // Without strictNullChecks the checker erases `null` and `undefined` from every type, and `bind` gives `any` without the other.
    const options = {
      ...this.#options(),
      ...LENIENT,
      strictNullChecks: true,
      strictBindCallApply: true,
      allowJs: true,
    };
    return this.#createProgram([...scripts, ...beside, ...ambient], options);
  }

  /** The author's whole project under their own settings. Throws its errors. */
  checkedProgram(scripts: string[]): Program {
    const config = this.#config;
    const listed = config?.file.startsWith(join(this.root, "/")) ? config.fileNames : [];
    const files = [...listed.filter((file) => !file.startsWith(join(this.root, "dist", "/"))), ...scripts];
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
    const program = this.#createProgram(files, { ...this.#options(), ...emit, ...output, allowJs: true });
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
    const defaults = { ...LENIENT, target: ScriptTarget.ES2023, strict: true, allowImportingTsExtensions: true };
    const paths = { ...this.#config?.aliases, ...(findPackage(this.root, SDK_NAME) ? {} : ownTypePaths()) };
    const types = findPackage(this.root, "@types/node") ? ["node"] : [];
    return { types, ...(this.#config?.options ?? defaults), paths, skipLibCheck: true } as Options;
  }

  /**
   * A program has one set of `paths`, and takes the project's name to mean the project. Where a workspace package has
   * `paths` of its own, or a dependency has that name, the checker asks us about each import, which is slower.
   */
  #createProgram(files: string[], options: Options): Program {
    const { name = "" } = readPackageJson(this.root) ?? {};
    const namesake = name ? findPackage(this.root, name) : undefined;
    const others = [...new Set(files.map((file) => this.configs.of(file)))].filter(
      (config): config is Config => config !== this.#config && Object.keys(config?.aliases ?? {}).length > 0,
    );
    if (!namesake && others.length === 0) return this.#api.createProgram(files, options);

    const usual = this.#api.createModuleResolver(options);
    const moduleResolver = this.#api.createModuleResolver(options, {
      resolveModuleName: (specifier, folder, mode, { snapshot }) => {
        const config = others.find(({ fileNames }) => fileNames.some((file) => dirname(file) === resolve(folder)));
        const targets = specifier.startsWith(".") ? [] : aliasTargets(config, specifier);
        const own = targets.flatMap((path) => [...importCandidates(path, ".ts"), `${path}.d.ts`]).find(isFile);
        if (own && SCRIPT.test(own)) return { resolvedFileName: own };
        const from = namesake && packageOfSpecifier(specifier) === name ? namesake : folder;
        return usual.resolveModuleName(specifier, from, mode, { snapshot }).resolvedModule;
      },
    });
    return this.#api.createProgram(files, options, { moduleResolver });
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
