import { mkdirSync, mkdtempSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { execa } from "execa";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const BIN = join(ROOT, "bin/golem.js");

export function temporaryFolder() {
  return mkdtempSync(join(tmpdir(), "t-"));
}

/** An object is written as JSON. */
export function write(folder, files) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(
      join(folder, name),
      typeof content === "string" || Buffer.isBuffer(content) ? content : JSON.stringify(content),
    );
  }
  return folder;
}

/** Links packages of this repository into a folder. A key is the name there, and its value the name here. */
export function withPackages(folder, packages) {
  for (const [name, installed] of Array.isArray(packages)
    ? packages.map((one) => [one, one])
    : Object.entries(packages)) {
    mkdirSync(dirname(join(folder, "node_modules", name)), { recursive: true });
    const target = installed === "golem-agent-sdk" ? ROOT : join(ROOT, "node_modules", installed);
    symlinkSync(target, join(folder, "node_modules", name));
  }
  return folder;
}

/** An extension whose `index.ts` exports `tools`, unless `golem` says otherwise. */
export function extension(source, { name = "sample", golem = {}, files = {}, folder = temporaryFolder() } = {}) {
  const packageJson = { name, version: "1.0.0", type: "module", golem: { tools: "./index.ts:tools", ...golem } };
  return write(folder, { "package.json": packageJson, "index.ts": source, ...files });
}

/** Runs the CLI. It never rejects: look at `exitCode`. A launch with no arguments can be given time `limits`. */
export function golem(args, { limits, ...options } = {}) {
  const program = limits ? [join(ROOT, "test/support/launch-with-limits.js"), JSON.stringify(limits)] : [BIN, ...args];
  const stdin = "input" in options ? {} : { stdin: "ignore" };
  return execa(process.execPath, program, { reject: false, ...stdin, ...options });
}

/** The tools that a folder's extension advertises, by name. */
export async function toolsOf(folder, options = {}) {
  const { stdout, stderr, exitCode } = await golem(["list", "--json"], { cwd: folder, ...options });
  if (exitCode !== 0) throw new Error(stderr);
  return Object.fromEntries(JSON.parse(stdout).tools.map((tool) => [tool.name, tool]));
}
