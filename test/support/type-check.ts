import { join } from "node:path";
import { execa } from "execa";
import { ROOT, temporaryFolder, withPackages, write } from "./project.js";

const PACKAGES = [
  "@types",
  "zod",
  "valibot",
  "arktype",
  "vitest",
  "zod-3.23",
  "zod-3.25",
  "typebox",
  "@sinclair",
  "@opentelemetry",
  "openai",
];

/** A strict project that depends on this package, and that writes declarations as `golem build` does. */
export function strictProject(files) {
  const compilerOptions = { strict: true, noEmit: true, module: "nodenext", target: "es2023", types: ["node"] };
  const folder = write(temporaryFolder(), {
    ...files,
    "package.json": { type: "module" },
    "tsconfig.json": {
      compilerOptions: { ...compilerOptions, lib: ["esnext"], skipLibCheck: true, declaration: true },
    },
  });
  return withPackages(folder, ["golem-agent-sdk", ...PACKAGES]);
}

/** Checks files in a `strictProject`. Gives the errors, or "" when there is none. */
export async function typeErrors(files) {
  const folder = strictProject(files);
  const tsc = join(ROOT, "node_modules/typescript/bin/tsc");
  const { all, exitCode } = await execa(process.execPath, [tsc], { cwd: folder, reject: false, all: true });
  return exitCode === 0 ? "" : all || `tsc exited with ${exitCode}`;
}
