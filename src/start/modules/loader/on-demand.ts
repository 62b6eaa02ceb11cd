import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { LAUNCHER_ROOT } from "./files.js";

/** Whether there is a compiler for TypeScript that nobody knew of beforehand, such as a file that a tool has written. */
export function canCompile(): boolean {
  return Boolean(process.env[LAUNCHER_ROOT]);
}

export function compileOnDemand(file: string, format: "esm" | "cjs"): string {
  const require = createRequire(join(process.env[LAUNCHER_ROOT] as string, "package.json"));
  const { transformSync } = require("esbuild") as typeof import("esbuild");
  return transformSync(readFileSync(file, "utf8"), {
    loader: file.endsWith("x") ? "tsx" : "ts",
    sourcefile: file,
    sourcemap: "inline",
    target: `node${process.versions.node}`,
    platform: "node",
    format,
  }).code;
}
