import { createHash } from "node:crypto";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { build, transform } from "esbuild";

const ENTRY_POINTS = {
  index: "src/index.ts",
  models: "src/api/models.ts",
  testing: "src/toolchain/testing/index.ts",
  cli: "src/main.ts",
  internal: "src/internal.ts",
  supervised: "src/toolchain/dev/child.ts",
};

/** Node spends most of a millisecond on each module, so a start-up that loaded our sources one by one would double. */
export async function bundle(root, outdir) {
  const common = {
    absWorkingDir: root,
    outdir,
    write: false,
    bundle: true,
    packages: "external",
    platform: "node",
    logOverride: { "empty-import-meta": "error" },
  };
  const modules = { ...common, target: "node20.19", format: "esm", splitting: true, chunkNames: "[name]-[hash]" };
  const results = await Promise.all([
    build({
      ...modules,
      entryPoints: ENTRY_POINTS,
      plugins: [coreChunks(join(root, "src"))],
    }),
    build({
      ...{ ...modules, splitting: false, packages: "bundle", external: ["esbuild"] },
      entryPoints: { compiler: "src/toolchain/compile/main.ts" },
      plugins: [typescriptClient()],
      footer: { js: licenceOf(root, "typescript") },
    }),
    build({ ...modules, entryPoints: { "openapi-reader": "src/toolchain/openapi-reader/main.ts" }, splitting: false }),
    build({ ...modules, entryPoints: { refresher: "src/features/oauth/refresher.ts" }, splitting: false }),
    build({ ...modules, entryPoints: { "quick-relaunch": "src/toolchain/cli/quick-relaunch.ts" }, splitting: false }),
    // Each is whole, so that `golem install` can delete them and a launch shares no chunk with them.
    build({
      ...{ ...modules, splitting: false },
      entryPoints: { vitest: "src/toolchain/vitest/index.ts", "vitest-setup": "src/toolchain/vitest/setup.ts" },
    }),
    // `golem install` runs the first, and copies the next three into each release.
    build({ ...modules, entryPoints: { precompile: "src/toolchain/compile/precompile.ts" }, splitting: false }),
    build({
      ...{ ...common, target: modules.target, format: "esm", outExtension: { ".js": ".mjs" } },
      entryPoints: {
        "golem-wrapper": "src/installed/wrapper.ts",
        "golem-undo": "src/installed/undo.ts",
        "golem-tell": "src/installed/tell.ts",
      },
    }),
    // CommonJS spares the heartbeat's thread the memory of a second ES module loader.
    build({
      ...{ ...common, target: modules.target, format: "cjs", outExtension: { ".js": ".cjs" } },
      entryPoints: { heartbeat: "src/start/process/heartbeat-worker.ts" },
    }),
    // The compiler copies these two beside the modules that need them.
    build({
      ...{ ...common, target: modules.target, format: "cjs", outExtension: { ".js": ".cjs" } },
      entryPoints: { "golem-loader": "src/start/modules/loader/main.ts" },
    }),
    build({
      ...{ ...common, target: modules.target, format: "esm", outExtension: { ".js": ".mjs" } },
      entryPoints: { "golem-import-hooks": "src/start/modules/loader/import-hooks.ts" },
    }),
  ]);
  await bundlePage(root, join(outdir, "inspector"));
  for (const { path, text } of results.flatMap(({ outputFiles }) => outputFiles)) {
    const code = withPlainRequires(withPlainBuiltins(text));
    if (basename(path).startsWith("chunk-") && code.includes("// src/start/launch.ts")) {
      await writeCore(root, path, code);
      continue;
    }
    // Every start parses the shared chunks, and their layout alone costs 3 ms. Names stay, so stacks can be read.
    const isShared = basename(path).startsWith("chunk-");
    writeFileSync(path, isShared ? (await transform(code, { minifyWhitespace: true, lineLimit: 120 })).code : code);
  }
}

/** Writes the chunk that a launch needs as a script, whose compiled code can be kept, and a module that exports it. */
async function writeCore(root, path, code) {
  const [, body, list] = /^(.*)\nexport \{([^}]*)\};\s*$/s.exec(code);
  const members = list.replace(/(\S+) as (\w+)/g, "$2: $1");
  const inner = body.replace(/\bimport\(/g, "__import(").replaceAll("import.meta.url", "__moduleUrl");
  const wrapped = `(function (__import, __moduleUrl, saveCodeCache) {"use strict";\n${inner}\nreturn {${members}};\n})`;
  const script = await transform(wrapped, { minifyWhitespace: true, lineLimit: 120 });
  const name = `core-${createHash("sha256").update(script.code).digest("hex").slice(0, 12)}.cjs`;
  // Only a regular expression can still hold such a character, and one would double the size of the whole text in memory.
  const escaped = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  writeFileSync(join(path, "..", name), script.code.replace(/[^\n -~]/g, escaped));

  const contents = `import { fileURLToPath } from "node:url";
import { runCached } from "./src/start/code-cache.ts";
const core = runCached(fileURLToPath(new URL("./${name}", import.meta.url)));
export const {${list.replace(/\S+ as /g, "")}} = core.value((specifier) => import(specifier), import.meta.url, core.save);`;
  const options = { bundle: true, write: false, platform: "node", format: "esm" };
  const { outputFiles } = await build({ ...options, stdin: { contents, resolveDir: root } });
  writeFileSync(path, withPlainBuiltins(outputFiles[0].text));
}

/**
 * TypeScript's JavaScript client is many modules, and loading them one by one would be a quarter of a first start. So the
 * compiler holds it, apart from the one file that finds the checker's program from its own place.
 */
function typescriptClient() {
  const contents = `const home = process.getBuiltinModule("node:module").createRequire(import.meta.url).resolve("typescript/package.json");
const url = new URL("lib/getExePath.js", process.getBuiltinModule("node:url").pathToFileURL(home));
export default (await import(url.href)).default;`;
  return {
    name: "TypeScript's client",
    setup: (bundler) => bundler.onLoad({ filter: /typescript[\\/]lib[\\/]getExePath\.js$/ }, () => ({ contents })),
  };
}

function licenceOf(root, name) {
  const licence = readFileSync(join(root, "node_modules", name, "LICENSE"), "utf8");
  return `/*! This file holds code of the package ${name}, under this licence.\n${licence}*/`;
}

/** The inspector's page holds its libraries, so that it works offline and they are no dependency of the package. */
async function bundlePage(root, outdir) {
  const page = "src/toolchain/inspector/ui";
  const licences = ["preact", "@preact/signals", "@preact/signals-core"].map(
    (name) => `${name}\n\n${readFileSync(join(root, "node_modules", name, "LICENSE"), "utf8")}`,
  );
  await build({
    ...{ absWorkingDir: root, outdir, bundle: true, minify: true, format: "esm", target: "es2023" },
    entryPoints: [
      { in: `${page}/main.tsx`, out: "page" },
      { in: `${page}/styles/page.css`, out: "page" },
      { in: `${page}/icon.svg`, out: "icon" },
    ],
    loader: { ".svg": "copy" },
  });
  writeFileSync(join(outdir, "LICENSES.txt"), licences.join("\n\n"));
}

/** Importing a built-in as an ES module reads each of its exports, and so loads the parts that Node keeps lazy. */
function withPlainBuiltins(code) {
  return code.replace(
    /^import (\{[^}]*\}) from ("node:[^"]+");$/gm,
    (_statement, names, builtin) => `const ${names.replaceAll(" as ", ": ")} = process.getBuiltinModule(${builtin});`,
  );
}

/** To import CommonJS as an ES module, Node first compiles a parser that finds its exports. That takes 10 ms. */
function withPlainRequires(code) {
  const require = 'process.getBuiltinModule("node:module").createRequire(import.meta.url)';
  return code.replace(
    /^import (\{[^}]*\}) from ("commander"|"esbuild");$/gm,
    (_statement, names, name) => `const ${names.replaceAll(" as ", ": ")} = ${require}(${name});`,
  );
}

/**
 * esbuild makes a chunk for each set of entry points that share code, which would cut a launch into dozens of files.
 * When every entry point imports all that a launch and the public API need, that is one chunk: the core. What
 * `golem call` needs besides is a second, which the other commands import too.
 */
function coreChunks(src) {
  const publicModules = readFileSync(join(src, "index.ts"), "utf8").match(/(?<=from ")[^"]+/g);
  const core = [...["launch", "launch-flags", "own-copy"].map((name) => `./start/${name}.js`), ...publicModules];
  const importsFor = (entry) => {
    const paths = entry.startsWith(join(src, "toolchain", "cli"))
      ? [...core, "./toolchain/cli/commands/call.js"]
      : core;
    return paths.map((path) => `import ${JSON.stringify(resolve(src, path))};`).join("\n");
  };
  const entries = new Set([...Object.values(ENTRY_POINTS).map((path) => join(src, "..", path)), ...lazyModules(src)]);
  return {
    name: "core chunks",
    setup(bundler) {
      bundler.onLoad({ filter: /\.ts$/ }, ({ path }) =>
        entries.has(path)
          ? { contents: `${readFileSync(path, "utf8")}\n${importsFor(path)}`, loader: "ts" }
          : undefined,
      );
    },
  };
}

/** Each module that is loaded with `import()` is an entry point too. */
function lazyModules(src) {
  const files = readdirSync(src, { recursive: true }).filter((file) => file.endsWith(".ts"));
  return files.flatMap((file) =>
    [...readFileSync(join(src, file), "utf8").matchAll(/import\(\s*"(\.[^"]+)\.js"/g)].map(([, path]) =>
      resolve(src, file, "..", `${path}.ts`),
    ),
  );
}
