import { isBuiltin } from "node:module";
import { basename, resolve } from "node:path";
import type { SourceFile, StringLiteralLikeNode } from "typescript/ast";
import type { API, Program, Snapshot } from "typescript/sync";
import { DECLARATION, SCRIPT } from "../../../core/environment/source-files.js";
import { isInNodeModules } from "../../../start/modules/fingerprint.js";
import { portablePath } from "../../../start/modules/record.js";

export interface ProgramSetup {
  rootFiles: string[];
  compilerOptions: Parameters<API["createProgram"]>[1];
  options?: Parameters<API["createProgram"]>[2];
}

/** How one of the author's files is tied to the others. */
interface Ties {
  /** What it imports and refers to, as written. */
  written: string;
  /** The file that each import means, if it means one. Imports of types count. */
  imports: (string | undefined)[];
  /** The file may declare what other files see with no import. */
  isGlobal: boolean;
}

interface Version {
  snapshot: Snapshot;
  program: Program;
  setup: string;
  files: string[];
  /** Left unread until a second compilation needs them. */
  ties?: Map<string, Ties>;
}

/** The checker's program from one compilation to the next, and which files' types an edit may have changed. */
export class LiveProgram {
  readonly #api: API;
  readonly #root: string;
  readonly #edited = new Set<string>();
  readonly #revisions = new Map<string, number>();
  #revision = 0;
  #revisionOfAll = 0;
  #version: Version | undefined;

  constructor(api: API, root: string) {
    this.#api = api;
    this.#root = root;
  }

  get program(): Program {
    return (this.#version as Version).program;
  }

  get files(): string[] {
    return (this.#version as Version).files;
  }

  /** What was read from a file's types holds for as long as this stays the same. */
  revisionOf(file: string): number {
    return Math.max(this.#revisions.get(file) ?? 0, this.#revisionOfAll);
  }

  noteEdit(file: string): void {
    this.#edited.add(file);
  }

  update(setup: ProgramSetup): void {
    const before = this.#version;
    if (before) before.ties ??= this.#readTies(before);
    this.#version = (before && this.#patch(before, setup)) ?? this.#create(setup);
    if (before && before !== this.#version) {
      this.#version.ties ??= this.#readTies(this.#version);
      this.#markAffected(before, this.#version, setup);
      // Disposed of last, so that the files in both versions keep their syntax trees.
      before.snapshot.dispose();
    }
    this.#edited.clear();
  }

  #create(setup: ProgramSetup): Version {
    const snapshot = this.#api.createSnapshot({ createPrograms: [setup] });
    const [program] = snapshot.operation.createdPrograms;
    return { snapshot, program, setup: keyOf(setup), files: filesOf(program) };
  }

  /** Gives up when an import may mean another file now, since a program never looks for one twice. */
  #patch(before: Version, setup: ProgramSetup): Version | undefined {
    const ties = new Map(before.ties);
    const isResolved = [...ties.values()].every(({ imports }) => !imports.includes(undefined));
    if (setup.options || before.setup !== keyOf(setup) || !isResolved) return undefined;
    if (this.#edited.size === 0) return before;
    const changed = [...this.#edited];
    const snapshot = before.snapshot.update({ fileNotifications: { changed }, ensurePrograms: true });
    const program = snapshot.getProgram(before.program.id) as Program;
    for (const path of changed) {
      const old = ties.get(path);
      const file = old && program.getSourceFile(path);
      if (old && file && writtenIn(file) === old.written) ties.set(path, { ...old, isGlobal: isGlobal(file) });
      else if (old) return void snapshot.dispose();
    }
    return { ...before, snapshot, program, ties };
  }

  #readTies({ program, files }: Version): Map<string, Ties> {
    const own = files.filter((file) => SCRIPT.test(file) && !isInNodeModules(portablePath(this.#root, file)));
    const sources = this.#api.batch(...own.map((file) => program.getSourceFile.gen(file))) as SourceFile[];
    const questions = sources.flatMap((file) =>
      importsOf(file).map((specifier) => program.getResolvedModuleFromModuleSpecifier.gen(specifier, file.fileName)),
    );
    const answers = this.#api.batch(...questions).values();
    return new Map(
      sources.map((file) => {
        const found = importsOf(file).map(() => answers.next().value?.resolvedFileName);
        const imports = found.map((path) => path && resolve(path));
        return [resolve(file.fileName), { written: writtenIn(file), imports, isGlobal: isGlobal(file) }];
      }),
    );
  }

  #markAffected(before: Version, after: Version, { compilerOptions }: ProgramSetup): void {
    const [old, now] = [before.ties, after.ties] as [Map<string, Ties>, Map<string, Ties>];
    const affected = new Set(this.#edited);
    const importers = new Map<string | undefined, string[]>();
    for (const [file, { imports }] of now) {
      if (imports !== old.get(file)?.imports && imports.join() !== old.get(file)?.imports.join()) affected.add(file);
      for (const imported of imports) importers.get(imported)?.push(file) ?? importers.set(imported, [file]);
    }
    for (const file of affected) for (const importer of importers.get(file) ?? []) affected.add(importer);

    const cameOrWent = before.files === after.files ? [] : difference(before.files, after.files);
    const reachesAll =
      !before.setup.startsWith(JSON.stringify(compilerOptions)) ||
      cameOrWent.some((file) => !old.has(file) && !now.has(file)) ||
      [...affected, ...cameOrWent].some((file) => old.get(file)?.isGlobal || now.get(file)?.isGlobal);
    this.#revision++;
    if (reachesAll) this.#revisionOfAll = this.#revision;
    else for (const file of affected) this.#revisions.set(file, this.#revision);
  }
}

function keyOf({ compilerOptions, rootFiles }: ProgramSetup): string {
  return [JSON.stringify(compilerOptions), ...rootFiles].join("\0");
}

/** A program's files, without the compiler's own libraries, which change only with this package. */
export function filesOf(program: Program): string[] {
  const isLibrary = (file: string): boolean =>
    /[\\/]@typescript[\\/]|^bundled:/.test(file) && basename(file).startsWith("lib.");
  return program.getSourceFileNames().flatMap((file) => (isLibrary(file) ? [] : [resolve(file)]));
}

function importsOf(file: SourceFile): StringLiteralLikeNode[] {
  return (file.imports as readonly StringLiteralLikeNode[]).filter(({ text }) => !isBuiltin(text));
}

function writtenIn(file: SourceFile): string {
  const references = [...file.referencedFiles, ...file.typeReferenceDirectives, ...file.libReferenceDirectives];
  const imports = importsOf(file).map(({ parent, text }) => [text, parent.kind]);
  return JSON.stringify([imports, references.map(({ fileName }) => fileName)]);
}

/** A declaration file may stand for the script beside it, or name a global with `export as namespace`. */
function isGlobal(file: SourceFile): boolean {
  const isModule = Boolean(file.externalModuleIndicator ?? file.commonJsModuleIndicator);
  return !isModule || file.moduleAugmentations.length > 0 || DECLARATION.test(file.fileName);
}

function difference(one: string[], other: string[]): string[] {
  const [first, second] = [new Set(one), new Set(other)];
  return [...one.filter((file) => !second.has(file)), ...other.filter((file) => !first.has(file))];
}
