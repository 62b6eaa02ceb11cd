import { EventEmitter } from "node:events";
import { realpathSync } from "node:fs";
import { join, resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { SDK_ROOT } from "../../core/environment/own-package.js";
import { readText } from "../../core/environment/package-json.js";
import { isFile, SCRIPT, TYPESCRIPT } from "../../core/environment/source-files.js";
import { readPartialManifest } from "../../start/manifest/manifest.js";
import { readCache, writeCache } from "../../start/modules/cache.js";
import { DIST, readDistRecord } from "../../start/modules/dist.js";
import { isInNodeModules } from "../../start/modules/fingerprint.js";
import { locateEntrypoints } from "../../start/modules/locate.js";
import { requestFor } from "../../start/modules/prepare.js";
import { portablePath } from "../../start/modules/record.js";
import { CompilerProcess } from "../compile/compile.js";
import type { MarkedSource, ViteRecord } from "../compile/vite-record.js";

/**
 * The extension's sources and its tests, as the compiler marks them. They are read together, since a test that lists a
 * wrapper or an instance puts a mark in the module that makes it.
 */
export class Sources {
  /** After each reading: the author's files that it depends on, and the loaded ones that only differ in their marks. */
  readonly events = new EventEmitter<{ read: [inputs: string[], remarked: string[]] }>();
  /** What Vite was last given for each file. */
  readonly loaded = new Map<string, MarkedSource>();
  readonly #compiler = new CompilerProcess();
  readonly #root: string;
  readonly #findTests: () => Promise<string[]>;
  /** Modules that Vite has asked for, and that no import leads to, such as those in `__mocks__`. */
  readonly #others = new Set<string>();
  #reading: Promise<ViteRecord> | undefined;

  constructor(root: string, findTests: () => Promise<string[]>) {
    this.#root = root;
    this.#findTests = findTests;
  }

  /** `undefined` for a file that is not the author's. */
  async load(file: string): Promise<MarkedSource | undefined> {
    if (!SCRIPT.test(file) || file.startsWith(join(SDK_ROOT, DIST, "/")) || !isFile(file)) return undefined;
    const reading = this.#current();
    let source = (await reading).sources[file];
    if (!source && !this.#isSource(file)) return undefined;
    if (source?.text !== readText(file)) {
      if (!source) this.#others.add(file);
      // Files that are loaded side by side share one new reading, unless it began without this one.
      if (this.#reading !== reading) source = (await this.#current()).sources[file];
      if (source?.text !== readText(file)) source = (await this.refresh()).sources[file];
    }
    if (source) this.loaded.set(file, source);
    return source;
  }

  async resolve(specifier: string, importer: string): Promise<MarkedSource["imports"][string] | undefined> {
    if (!this.loaded.has(importer)) return undefined;
    const { sources } = await this.#current();
    const { imports = {} } = sources[importer] ?? {};
    if (Object.hasOwn(imports, specifier)) return imports[specifier];
    // `vi.mock` may name an alias that only the code under test imports.
    const alike = Object.values(sources).find((other) => Object.hasOwn(other.imports, specifier))?.imports[specifier];
    return alike?.kind === "module" ? alike : undefined;
  }

  /** Reads again, when the reading under way has ended. */
  refresh(): Promise<ViteRecord> {
    const read = (): Promise<ViteRecord> => this.#read();
    const reading = this.#reading?.then(read, read) ?? read();
    this.#reading = reading;
    // The author may mend a fault in a file that nothing watches yet.
    reading.catch(() => {
      if (this.#reading === reading) this.#reading = undefined;
    });
    return reading;
  }

  close(): Promise<void> {
    return this.#compiler.close();
  }

  #current(): Promise<ViteRecord> {
    return this.#reading ?? this.refresh();
  }

  /** A package's JavaScript is left as it is, and a build has its marks already. */
  #isSource(file: string): boolean {
    const path = portablePath(this.#root, file);
    return (
      TYPESCRIPT.test(file) || !(isInNodeModules(path) || path.startsWith("../") || path.split("/").includes(DIST))
    );
  }

  async #read(): Promise<ViteRecord> {
    const root = this.#root;
    const manifest = readPartialManifest(root);
    const own = requestFor(root, manifest, await locateEntrypoints(manifest, readDistRecord));
    const more = [...(await this.#findTests()), ...this.#others].filter((file) => SCRIPT.test(file) && isFile(file));
    const entries = [
      ...new Set([...own.entries, ...more.map((file) => portablePath(root, realpathSync(file))).sort()]),
    ];
    const request = { ...own, entries, isForVite: true };

    let record = readCache(request)?.record as ViteRecord | undefined;
    if (!record) {
      const compilation = await this.#compiler.compile(request);
      record = compilation.record as ViteRecord;
      if (!record.isIncomplete) writeCache(request, compilation);
    }
    const { sources } = record;
    const inputs = Object.keys(record.inputs).flatMap((path) => (isInNodeModules(path) ? [] : [resolve(root, path)]));
    const remarked = [...this.loaded].flatMap(([file, source]) =>
      source.text === sources[file]?.text && !isDeepStrictEqual(source, sources[file]) ? [file] : [],
    );
    for (const file of remarked) this.loaded.set(file, sources[file] as MarkedSource);
    this.events.emit("read", inputs, remarked);
    return record;
  }
}
