import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";
import { fileURLToPath } from "node:url";

// A folder may import from those after it, and never from those before.
const LAYERS = [
  "index.ts",
  "cli",
  "testing",
  "packaging",
  "host",
  "runtime",
  "compile",
  "mcp",
  "remote",
  "tools",
  "client",
  "manifest",
  "protocol",
];

const src = process.argv[2] ?? fileURLToPath(new URL("../src", import.meta.url));
const layerOf = (file) => LAYERS.indexOf(relative(src, file).split(sep)[0].replace(/\.js$/, ".ts"));
const problems = [];

for (const name of readdirSync(src, { recursive: true }).filter((file) => file.endsWith(".ts"))) {
  const file = join(src, name);
  if (layerOf(file) === -1) problems.push(`${name} is in no layer. Add its folder to scripts/check-imports.js.`);
  for (const [, target] of readFileSync(file, "utf8").matchAll(/(?:from |import\(?\s*)"(\.\.?\/[^"]+)"/g)) {
    if (layerOf(join(dirname(file), target)) < layerOf(file))
      problems.push(`${name} imports ${target}, which is above it.`);
  }
}

for (const problem of problems) console.error(problem);
process.exitCode = problems.length > 0 ? 1 : 0;
