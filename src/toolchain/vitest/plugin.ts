import { randomUUID } from "node:crypto";
import { readFileSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve, sep } from "node:path";
import type { Plugin } from "vitest/config";
import { SDK_ROOT } from "../../core/environment/own-package.js";
import { findUp, readText } from "../../core/environment/package-json.js";
import { SetupError } from "../../core/protocol/errors.js";
import { hashOf } from "../../core/util/hash.js";
import { DIST } from "../../start/modules/dist.js";
import { insertWithMap } from "./insert.js";
import { finishMarking, signaturesModule } from "./markers.js";
import { PROVIDED, type Provided } from "./provided.js";
import { Sources } from "./sources.js";
import { followChanges } from "./watch.js";

const SETUP_FILE = withSlashes(join(SDK_ROOT, DIST, "vitest-setup.js"));
/** Vite would run a linked copy of this package as if it were the author's code, and again after `vi.resetModules`. */
const OWN_CODE = new RegExp(`^${withSlashes(join(SDK_ROOT, DIST)).replace(/\W/g, "\\$&")}/(?!vitest-setup)`);
const SIGNATURES = "virtual:golem-signatures/";
const CONTENT = /^\0golem-(text|binary):(.*)\.js$/s;
/** Queries that ask Vite for something other than the module's running code. */
const NOT_RUN = /[?&](raw|url|vitest-uncovered-coverage)\b/;

export function createPlugins(): Plugin[] {
  let sources: Sources | undefined;
  /** The code of each module of signatures, by its name. The name is a hash, so none is ever stale. */
  const tables = new Map<string, string>();
  /** The name of that module for each module that has been marked. */
  const tableNames = new Map<string, string>();

  const main: Plugin = {
    name: "golem",
    enforce: "pre",

    config: () => ({ test: { server: { deps: { external: [OWN_CODE], inline: [/\/dist\/vitest-setup\.js$/] } } } }),

    configureVitest({ vitest, project, experimental_defineCacheKeyGenerator }) {
      // First, so that the author's own setup files can import the extension. And not in `config`, where it would join
      // coverage's patterns: one that leads out of the project makes coverage search every folder on the way.
      project.config.setupFiles = [SETUP_FILE, ...project.config.setupFiles];
      const root = realpathSync(findUp(project.config.root, "package.json") ?? project.config.root);
      sources = new Sources(root, async () => {
        const { testFiles } = await project.globTestFiles();
        return [...project.config.setupFiles.filter((file) => file !== SETUP_FILE), ...testFiles];
      });
      vitest.onClose(() => sources?.close());
      followChanges(sources, project.vite, vitest.vite.watcher);
      // What a module becomes depends on the types in others, which Vitest's cache on disk knows nothing of.
      experimental_defineCacheKeyGenerator?.(() => false);

      const provided: Provided = { root, stateRoot: join(tmpdir(), `golem-state-${randomUUID()}`) };
      project.provide(PROVIDED as never, provided as never);
      vitest.onClose(() => rmSync(provided.stateRoot, { recursive: true, force: true }));
    },

    async resolveId(specifier, importer) {
      if (specifier.startsWith(SIGNATURES)) return `\0${specifier}`;
      const found = importer && (await sources?.resolve(specifier, fileOf(importer)));
      if (!found) return undefined;
      return found.kind === "module" ? withSlashes(found.file) : `\0golem-${found.kind}:${withSlashes(found.file)}.js`;
    },

    async load(id) {
      if (id.startsWith(`\0${SIGNATURES}`)) return tables.get(id.slice(1));
      const [, kind, content] = CONTENT.exec(id) ?? [];
      if (content) {
        this.addWatchFile(content);
        return contentModule(content, kind === "text");
      }
      if (!sources && process.env.VITEST) throw new SetupError("golem-agent-sdk/vitest needs Vitest 3.1 or later.");
      // Vite itself may refuse a file outside the project, where a linked copy of this package is.
      if (id === SETUP_FILE) return readFileSync(id, "utf8");
      tableNames.delete(id);
      const source = id.startsWith("\0") || NOT_RUN.test(id) ? undefined : await sources?.load(fileOf(id));
      if (!source?.edits.length) return undefined;
      const code = signaturesModule(source.table);
      const name = SIGNATURES + hashOf(code);
      tables.set(name, code);
      tableNames.set(id, name);
      return insertWithMap(withSlashes(fileOf(id)), source.text, source.edits);
    },

    transform: {
      // After the types are gone and coverage has added its counters, so that nothing rewrites the code again.
      order: "post",
      handler(code, id) {
        const name = tableNames.get(id);
        return name ? insertWithMap(id, code, finishMarking(code, this.parse(code), name)) : undefined;
      },
    },
  };

  // Istanbul's provider prints the source map into the code, a key on each line, and then maps the result as if these
  // keys were absent. Vite adds them when it joins two maps, which would put every stack and breakpoint three lines off.
  const beforeCoverage: Plugin = {
    name: "golem:source-map",
    enforce: "post",
    transform(_code, id) {
      if (!tableNames.has(id)) return;
      const map = this.getCombinedSourcemap();
      for (const key of ["file", "ignoreList", "sourceRoot"]) Reflect.deleteProperty(map, key);
    },
  };
  return [main, beforeCoverage];
}

function contentModule(file: string, isText: boolean): string {
  return isText
    ? `export default ${JSON.stringify(readText(file) ?? "")};`
    : `export default new Uint8Array(Buffer.from("${readFileSync(file).toString("base64")}", "base64"));`;
}

function fileOf(id: string): string {
  return resolve(id.replace(/\?.*/s, ""));
}

function withSlashes(path: string): string {
  return path.replaceAll(sep, "/");
}
