import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { execa } from "execa";
import { errorCode, SetupError } from "../protocol/errors.js";

export interface NpmOptions {
  cwd: string;
  registry?: string;
}

const LINES_SHOWN = 25;

/** Runs npm and gives what it printed. Its failure is the user's to mend, so it comes with npm's own words. */
export async function npm(args: string[], options: NpmOptions): Promise<string> {
  const result = await tryNpm(args, options);
  if (!result.failed) return result.stdout;
  const lines = result.all.split("\n").filter((line) => line.trim() && !/^npm (notice|warn)/.test(line));
  throw new SetupError(`npm ${args[0]} failed:\n${lines.slice(-LINES_SHOWN).join("\n")}`);
}

export async function tryNpm([command = "", ...args]: string[], { cwd, registry }: NpmOptions) {
  // An outer `npm publish --dry-run` or `npm install --global` would pass these on through the environment.
  const flags = ["--no-audit", "--no-fund", "--no-update-notifier", "--dry-run=false", "--global=false"];
  const all = [command, ...flags, ...(registry ? [`--registry=${registry}`] : []), ...args];
  const result = await execa("npm", all, { cwd, all: true, stdin: "ignore", reject: false });
  if (errorCode(result) === "ENOENT") throw new SetupError("npm is not on PATH. Install it with Node.js.");
  return result;
}

/** Gives the path of the tarball that npm makes of any spec, in a new folder under `work`. */
export async function pack(spec: string, work: string, options: NpmOptions): Promise<string> {
  const destination = mkdtempSync(join(work, "pack-"));
  await npm(["pack", `--pack-destination=${destination}`, "--", spec], options);
  return join(destination, readdirSync(destination)[0] as string);
}

export async function inTemporaryFolder<Value>(work: (folder: string) => Promise<Value>): Promise<Value> {
  const folder = mkdtempSync(join(tmpdir(), "golem-"));
  const remove = (): void => rmSync(folder, { recursive: true, force: true });
  process.once("exit", remove);
  try {
    return await work(folder);
  } finally {
    process.off("exit", remove);
    remove();
  }
}
