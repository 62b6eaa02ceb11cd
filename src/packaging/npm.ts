import { mkdtempSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { execa } from "execa";
import { errorCode, SetupError } from "../protocol/errors.js";

export interface NpmOptions {
  cwd: string;
  registry?: string;
}

interface NpmResult {
  failed: boolean;
  stdout: string;
  /** Both outputs. */
  all: string;
}

const LINES_SHOWN = 40;
const NOISE = /^\s*$|^npm (notice|warn)|^npm error *$|^npm error A complete log|^> /;

/** Runs npm and gives what it printed. Its failure is the user's to mend, so it comes with npm's own words. */
export async function npm(args: string[], options: NpmOptions): Promise<string> {
  const result = await tryNpm(args, options);
  if (!result.failed) return result.stdout;
  const lines = stripVTControlCharacters(result.all)
    .split(/\r?\n/)
    .filter((line) => !NOISE.test(line));
  throw new SetupError(`npm ${args[0]} failed:\n${lines.slice(-LINES_SHOWN).join("\n")}`);
}

export async function tryNpm([command = "", ...args]: string[], { cwd, registry }: NpmOptions): Promise<NpmResult> {
  // An outer `npm publish --dry-run` or `npm install --global` would pass these on through the environment.
  const flags = ["--no-audit", "--no-fund", "--no-update-notifier", "--dry-run=false", "--global=false"];
  // So would `npm run --silent`, and a failure would then come with no reason.
  const all = [command, ...flags, "--loglevel=error", ...(registry ? [`--registry=${registry}`] : []), ...args];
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
