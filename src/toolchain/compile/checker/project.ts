import { basename, dirname, join, posix, resolve } from "node:path";
import type { SourceFile } from "typescript/ast";
import { API, formatDiagnostics, ModuleKind, ModuleResolutionKind, type Program, ScriptTarget } from "typescript/sync";
import { SDK_NAME, SDK_ROOT } from "../../../core/environment/own-package.js";
import { findPackage, packageOfSpecifier, readPackageJson } from "../../../core/environment/package-json.js";
import { DECLARATION, importCandidates, isFile, SCRIPT } from "../../../core/environment/source-files.js";
import { SetupError } from "../../../core/protocol/errors.js";
import { isInNodeModules } from "../../../start/modules/fingerprint.js";
import { portablePath } from "../../../start/modules/record.js";
import { FileStates } from "../file-states.js";
import { aliasTargets, type Config, Configs } from "./configs.js";
import { LiveProgram, type ProgramSetup } from "./live-program.js";

type Options = ProgramSetup["compilerOptions"];

/** Resolves imports as leniently as our own resolver does. */
const LENIENT = { module: ModuleKind.Preserve, moduleResolution: ModuleResolutionKind.Bundler };

/** Results that outlive one compilation. It keeps only the latest under each name, so it grows with the files alone. */
export class Memo {
  readonly #kept = new Map<string, { inputs: unknown[]; value: unknown }>();

  /** Calls `make` unless each of the inputs is the same as last time. */
  get<Value>(name: string, inputs: unknown[], make: () => Value): Value {
    const kept = this.#kept.get(name);
    if (kept && inputs.every((input, index) => input === kept.inputs[index])) return kept.value as Value;
    const value = make();
    this.#kept.set(name, { inputs, value });
    return value;
  }

  forget(name: string): void {
    this.#kept.delete(name);
  }
}

/** A package's TypeScript settings, the checker's process, and all that one compilation leaves for the next. */
export class TypeScriptProject {
  readonly root: string;
  readonly entry: string;
  readonly files = new FileStates();
  readonly memo = new Memo();
  /** The program that signatures are read from. */
  readonly types: LiveProgram;
  configs: Configs;
  /** The files that would mend an import which was not found. */
  missing: string[] = [];
  /** Whether `files` has all that the checker has read, so that no change to one can go unseen. */
  isAccountedFor = true;
  readonly #api: API;
  readonly #paths = new Map<string, string>();

  constructor(root: string, entry: string) {
    this.root = root;
    this.entry = entry;
    this.#api = new API({ cwd: root });
    this.configs = new Configs(this.#api, root, this.files);
    this.types = new LiveProgram(this.#api, root);
  }

  /** Takes in the edits to the author's files. False after any other change, which may touch anything. */
  catchUp(): boolean {
    const changes = this.files.takeChanges();
    const isSetting = (file: string): boolean =>
      basename(file) === "package.json" || this.configs.files.has(file) || isInNodeModules(this.pathOf(file));
    if (changes.some(({ file, isEdit }) => !isEdit || isSetting(file))) return false;
    for (const { file } of changes) this.types.noteEdit(file);
    // A tsconfig takes in new files without changing.
    this.configs = new Configs(this.#api, this.root, this.files);
    this.missing = [];
    return true;
  }

  get #config(): Config | undefined {
    return this.configs.of(this.entry, this.root);
  }

  /** A file's path from the root, as records and messages have it. */
  pathOf(file: string): string {
    if (!this.#paths.has(file)) this.#paths.set(file, portablePath(this.root, file));
    return this.#paths.get(file) as string;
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

  /** Brings `types` up to date. */
  readTypes(scripts: string[]): void {
    const beside = scripts.map(declarationBeside).filter((file) => file !== undefined);
    const ambient = [...(this.#config?.fileNames ?? [])].filter((file) => DECLARATION.test(file));
    // The checker needs strictNullChecks to keep `null` and `undefined` in types, and strictBindCallApply to type
    // `bind`.
    const options = {
      ...this.#options(),
      ...LENIENT,
      strictNullChecks: true,
      strictBindCallApply: true,
      allowJs: true,
    };
    this.isAccountedFor = false;
    this.types.update(this.#setUp([...scripts, ...beside, ...ambient], options));
  }

  /** The author's whole project under their own settings. Throws its errors. */
  checkedProgram(scripts: string[]): Program {
    const config = this.#config;
    const listed = config?.file.startsWith(join(this.root, "/")) ? [...config.fileNames] : [];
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
    const setup = this.#setUp(files, { ...this.#options(), ...emit, ...output, allowJs: true });
    const program = this.#api.createProgram(setup.rootFiles, setup.compilerOptions, setup.options);
    const errors = [
      program.getSyntacticDiagnostics(),
      program.getGlobalDiagnostics(),
      program.getSemanticDiagnostics(),
    ].flat();
    if (errors.length > 0) throw new SetupError(`the type check failed:\n${formatDiagnostics(errors, program).trim()}`);
    return program;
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
  #setUp(files: string[], options: Options): ProgramSetup {
    const { name = "" } = readPackageJson(this.root) ?? {};
    const namesake = name ? findPackage(this.root, name) : undefined;
    const others = [...new Set(files.map((file) => this.configs.of(file)))].filter(
      (config): config is Config => config !== this.#config && Object.keys(config?.aliases ?? {}).length > 0,
    );
    if (!namesake && others.length === 0) return { rootFiles: files, compilerOptions: options };

    const usual = this.#api.createModuleResolver(options);
    const moduleResolver = this.#api.createModuleResolver(options, {
      resolveModuleName: (specifier, folder, mode, { snapshot }) => {
        const config = others.find(({ fileNames }) => [...fileNames].some((file) => dirname(file) === resolve(folder)));
        const targets = specifier.startsWith(".") ? [] : aliasTargets(config, specifier);
        const own = targets.flatMap((path) => [...importCandidates(path, ".ts"), `${path}.d.ts`]).find(isFile);
        if (own && SCRIPT.test(own)) return { resolvedFileName: own };
        const from = namesake && packageOfSpecifier(specifier) === name ? namesake : folder;
        return usual.resolveModuleName(specifier, from, mode, { snapshot }).resolvedModule;
      },
    });
    return { rootFiles: files, compilerOptions: options, options: { moduleResolver } };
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
