import { extname, resolve } from "node:path";
import { SCRIPT, TYPESCRIPT } from "../../../core/environment/source-files.js";
import { SetupError } from "../../../core/protocol/errors.js";
import { isRelative } from "../../../start/modules/loader/module-map.js";
import { portablePath } from "../../../start/modules/record.js";
import type { TypeScriptProject } from "../checker/project.js";
import { awaitsInCommonJs, declaredFormat, mayBeEsm } from "./formats.js";
import { namesModulesAtRunTime, scriptsNamedBy } from "./named-files.js";
import { type Condition, type Resolution, Resolver } from "./resolver.js";
import { type Reference, type Scan, scanModule } from "./scan.js";
import { problemAt, transformFile } from "./transform.js";
import { type Asset, isConverted, type Link, type ModuleGraph, reachableFrom, type Script } from "./types.js";

const ASSETS_BY_ATTRIBUTE: Record<string, Asset["kind"]> = { json: "json", text: "text", bytes: "binary" };
const ASSETS_BY_EXTENSION: Record<string, Asset["kind"]> = {
  ".json": "json",
  ".txt": "text",
  ".css": "empty",
  ".node": "addon",
};

/**
 * Finds the modules that the entries lead to, and the format of each. Outside a `"type": "module"` package a file runs
 * as CommonJS, as under `tsx`. If that cannot work, the files that are written with `import` run as ES modules.
 */
export async function readGraph(project: TypeScriptProject, entries: string[]): Promise<ModuleGraph> {
  const graph = await readGraphWithProblems(project, entries);
  const problems = graph.imported.flatMap((script) => script.problems);
  if (problems.length > 0) throw new SetupError(problems.slice(0, 10).join("\n"));
  return graph;
}

/** A script that cannot run says why in its `problems`. */
export function readGraphWithProblems(project: TypeScriptProject, entries: string[]): Promise<ModuleGraph> {
  return Resolver.using(project.root, project.configs, async (resolver) => {
    const first = new GraphReader(project, resolver, false);
    let graph = await first.read(entries);
    if (
      graph.imported.some((script) => first.needingEsm.has(script.file)) ||
      (await awaitsInCommonJs(graph.imported, project.memo))
    ) {
      graph = await new GraphReader(project, resolver, true).read(entries);
    }
    return graph;
  });
}

class GraphReader {
  /** The files that would run as CommonJS, but await at their top level or import what `require` cannot find. */
  readonly needingEsm = new Set<string>();
  #needsHooks = false;
  readonly #project: TypeScriptProject;
  readonly #resolver: Resolver;
  readonly #prefersEsm: boolean;
  readonly #scripts = new Map<string, Promise<Script>>();
  readonly #assets = new Map<string, Asset>();

  constructor(project: TypeScriptProject, resolver: Resolver, prefersEsm: boolean) {
    this.#project = project;
    this.#resolver = resolver;
    this.#prefersEsm = prefersEsm;
  }

  async read(entryPaths: string[]): Promise<ModuleGraph> {
    const { root, configs } = this.#project;
    const entries = await Promise.all(entryPaths.map((entry) => this.#script(resolve(root, entry))));
    const linked = new Set<Script>();
    const folders = new Set<string>();
    for (let wave = entries; wave.length > 0; ) {
      for (const script of wave) linked.add(script);
      await Promise.all(wave.map((script) => this.#link(script)));
      for (const script of wave) {
        const named = scriptsNamedBy(script, root, configs);
        this.#needsHooks ||= named.files.length > 0 || namesModulesAtRunTime(script);
        for (const folder of named.folders) folders.add(folder);
        for (const file of named.files) void this.#script(file);
      }
      wave = (await Promise.all(this.#scripts.values())).filter((script) => !linked.has(script));
    }
    const scripts = [...linked].sort((a, b) => (a.file < b.file ? -1 : 1));
    return { entries, imported: reachableFrom(entries), scripts, folders: [...folders], needsHooks: this.#needsHooks };
  }

  #script(file: string): Promise<Script> {
    if (!this.#scripts.has(file)) this.#scripts.set(file, this.#readScript(file));
    return this.#scripts.get(file) as Promise<Script>;
  }

  /** A fault is only noted, since a script that the code merely may name must not stop the start. */
  async #readScript(file: string): Promise<Script> {
    const { text, scan, problem } = await this.#scan(file);
    const wantsEsm = scan.hasTopLevelAwait || (this.#prefersEsm && scan.hasModuleSyntax);
    const declared = this.#project.memo.get(`format ${file}`, [text], () => declaredFormat(file));
    if (scan.hasTopLevelAwait && declared !== "esm" && mayBeEsm(file)) this.needingEsm.add(file);
    const format = wantsEsm && mayBeEsm(file) ? "esm" : (declared ?? "cjs");
    return { kind: "script", file, text, format, scan, links: [], problems: problem ? [problem] : [] };
  }

  async #scan(file: string): Promise<{ text: string; scan: Scan; problem?: string }> {
    const project = this.#project;
    let text = "";
    try {
      text = project.files.textOf(file);
      const tsconfigRaw = project.configs.forTransform(file);
      const scan = await project.memo.get(`scan ${file}`, [text, tsconfigRaw], async () => {
        const { code } = await transformFile(project.pathOf(file), text, { tsconfigRaw });
        return project.parse(code, scanModule);
      });
      return { text, scan };
    } catch (error) {
      if (!(error instanceof SetupError)) throw error;
      return { text, scan: project.parse("", scanModule), problem: error.message };
    }
  }

  async #link(script: Script): Promise<void> {
    const links = await Promise.all(script.scan.references.map((reference) => this.#follow(script, reference)));
    script.links = links.filter((link) => link !== undefined);
  }

  async #follow(script: Script, reference: Reference): Promise<Link | undefined> {
    const { specifier, kind } = reference;
    const isRequired = kind === "require" || (kind === "import" && isConverted(script));
    const found = await this.#resolve(script, specifier, isRequired ? "require" : "import");
    if (found === "node") return undefined;
    const target = found && (await this.#targetOf(found, reference));
    if (target) return { reference, target, suffix: found?.suffix };
    if (kind !== "import") {
      // What is loaded on demand may be absent. Only the hooks would find a file that turns up beside the source.
      this.#needsHooks ||= isRelative(specifier);
      return undefined;
    }
    if (!found && isRequired && (await this.#resolver.resolve(specifier, script.file, "import")))
      this.needingEsm.add(script.file);
    if (!found) this.#project.missing.push(...this.#resolver.candidates(specifier, script.file));
    const problem = found
      ? `"${specifier}" is not a script. To get its text, end the import with: with { type: "text" }`
      : `Could not resolve "${specifier}". Correct the path, or install the package with npm.`;
    script.problems.push(problemAt(placeOf(specifier, script, this.#project.root), problem));
    return undefined;
  }

  /** What was not found is looked for again each time, since no hash would show its arrival. */
  #resolve({ file, text }: Script, specifier: string, condition: Condition): ReturnType<Resolver["resolve"]> {
    const { memo } = this.#project;
    const name = `resolution ${condition} ${specifier} ${file}`;
    return memo.get(name, [text], async () => {
      const found = await this.#resolver.resolve(specifier, file, condition);
      if (!found) memo.forget(name);
      return found;
    });
  }

  async #targetOf(found: Resolution, { type = "", kind: how }: Reference): Promise<Link["target"] | undefined> {
    const { file, inPackage } = found;
    const kind = ASSETS_BY_ATTRIBUTE[type] ?? ASSETS_BY_EXTENSION[extname(file)];
    // Node 20 can import neither TypeScript nor, without an attribute, JSON.
    const isLeftToNode = inPackage && !TYPESCRIPT.test(file) && (!kind || (how === "require" && kind !== "text"));
    if (isLeftToNode || (kind === "addon" && how === "require")) return { kind: "external", ...found };
    if (!kind) return SCRIPT.test(file) ? this.#script(file) : undefined;
    const key = `${kind} ${file}`;
    if (!this.#assets.has(key)) this.#assets.set(key, { kind, file });
    return this.#assets.get(key);
  }
}

function placeOf(specifier: string, { file, text }: Script, root: string): Parameters<typeof problemAt>[0] {
  const lines = text.split(/\r?\n/);
  const columnIn = (line: string): number => Math.max(line.indexOf(`"${specifier}"`), line.indexOf(`'${specifier}'`));
  const index = Math.max(
    lines.findIndex((line) => columnIn(line) >= 0),
    0,
  );
  const lineText = lines[index] ?? "";
  return { file: portablePath(root, file), line: index + 1, column: Math.max(columnIn(lineText), 0), lineText };
}
