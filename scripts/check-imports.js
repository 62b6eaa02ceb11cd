import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join, sep } from "node:path/posix";
import { fileURLToPath } from "node:url";

// A folder may import from those after it, and never from those before.
const LAYERS = [
  "main.ts",
  "internal.ts",
  "index.ts",
  ...within("toolchain", "vitest cli inspector testing recording packaging dev embedded-host compile openapi-reader"),
  "installed/",
  /^start\/(?!manifest\/)/,
  "host/callbacks/",
  "api/",
  "start/manifest/",
  "create-extension.ts",
  ...within("features", "models mcp openapi oauth sources chat programs tasks wake"),
  ...within("host", "remote providers http person"),
  "features/tracing/",
  ...within("core", "catalog call"),
  /^core\/(person|streams|schema|extension)\//,
  "host/client/",
  ...within("core", "environment protocol util"),
];

function within(parent, folders) {
  return folders.split(" ").map((folder) => `${parent}/${folder}/`);
}

/** The only ways into the toolchain from what a deployed extension loads. Each must be an `import()`. */
const LAZY_ENTRANCES = {
  "main.ts": ["toolchain/cli/program.ts", "toolchain/cli/commands/call.ts"],
  "start/modules/prepare.ts": ["toolchain/compile/compile.ts"],
};

const src = process.argv[2] ?? fileURLToPath(new URL("../src", import.meta.url));
const layerOf = (file) => LAYERS.findIndex((layer) => file.search(layer) === 0);
const isToolchain = (file) => file.startsWith("toolchain/") || file === "internal.ts";

function sourceOf(script) {
  const plain = script.replace(/\.js$/, ".ts");
  return existsSync(join(src, `${plain}x`)) ? `${plain}x` : plain;
}

/** Type imports count too. */
function importsOf(file) {
  const found = readFileSync(join(src, file), "utf8").matchAll(/(from |import\(?\s*)"(\.\.?\/[^"]+)"/g);
  return [...found].map(([, keyword, path]) => ({
    target: sourceOf(join(dirname(file), path)),
    isLazy: keyword.includes("("),
  }));
}

function* layerProblems(graph) {
  for (const [file, imports] of graph) {
    if (layerOf(file) === -1) yield `${file} is in no layer. Add its folder to scripts/check-imports.js.`;
    for (const { target, isLazy } of imports) {
      if (isLazy && LAZY_ENTRANCES[file]?.includes(target)) continue;
      if (isToolchain(target) && !isToolchain(file)) yield `${file} imports ${target}, which is in the toolchain.`;
      else if (layerOf(target) < layerOf(file)) yield `${file} imports ${target}, which is above it.`;
    }
  }
}

function* circles(graph) {
  const done = new Set();
  function* visit(file, trail) {
    if (trail.includes(file))
      yield `these files import each other: ${[...trail.slice(trail.indexOf(file)), file].join(" → ")}`;
    else if (!done.has(file)) {
      for (const { target } of graph.get(file) ?? []) yield* visit(target, [...trail, file]);
      done.add(file);
    }
  }
  for (const file of graph.keys()) yield* visit(file, []);
}

const files = readdirSync(src, { recursive: true })
  .map((file) => file.replaceAll("\\", sep))
  .filter((file) => /\.tsx?$/.test(file));
const graph = new Map(files.map((file) => [file, importsOf(file)]));
const problems = [...layerProblems(graph), ...circles(graph)];
for (const problem of problems) console.error(problem);
process.exitCode = problems.length > 0 ? 1 : 0;
