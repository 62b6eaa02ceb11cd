import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { extension, ROOT, withPackages, write } from "../../support/project.js";

/** `VITEST_MODULES` names another node_modules, to try another version of Vitest. */
const MODULES = process.env.VITEST_MODULES ?? join(ROOT, "node_modules");

export const config = (plugins = "golem()") => `import golem from "golem-agent-sdk/vitest";
export default { plugins: [${plugins}], test: { testTimeout: 60_000 } };`;

/** An extension with the plugin set up. */
export function project(source, options) {
  const folder = write(extension(source, options), { "vitest.config.ts": config() });
  withPackages(folder, ["golem-agent-sdk", "@types", "p-memoize", "p-limit"]);
  for (const name of ["vitest", "@vitest"]) symlinkSync(join(MODULES, name), join(folder, "node_modules", name));
  return folder;
}

/** It never rejects: look at `exitCode`. */
export function vitest(folder, args, env = {}) {
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith("VITEST"));
  return execa(process.execPath, [join(MODULES, "vitest/vitest.mjs"), ...args], {
    ...{ cwd: folder, reject: false, all: true, stdin: "ignore", extendEnv: false },
    env: { ...Object.fromEntries(inherited), NO_COLOR: "1", ...env },
  });
}

export async function passes(run) {
  const { exitCode, all } = await run;
  if (exitCode !== 0) throw new Error(all);
  return all;
}
