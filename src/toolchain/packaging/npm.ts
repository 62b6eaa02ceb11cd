import { mkdtempSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { execa } from "execa";
import { errorCode, SetupError } from "../../core/protocol/errors.js";
import { parseJson } from "../../core/protocol/json.js";
import { kindOf } from "./specs.js";

export interface NpmOptions {
  cwd: string;
  registry?: string;
}

interface NpmResult {
  failed: boolean;
  stdout: string;
  stderr: string;
  /** Standard output and standard error together. */
  all: string;
}

const LINES_SHOWN = 40;
const NOISE = /^\s*$|^npm (notice|warn)|^npm error *$|^npm error A complete log|^npm error +at |^> /;
const IMPATIENT = ["--fetch-retries=0", "--fetch-timeout=15000"];

/** Runs npm, and gives its output. A failure is the user's to mend, so it is thrown with npm's own words. */
async function npm(args: string[], options: NpmOptions): Promise<string> {
  const result = await tryNpm(args, options);
  if (!result.failed) return result.stdout;
  const lines = stripVTControlCharacters(args.includes("--json") ? result.stderr : result.all)
    .split(/\r?\n/)
    .filter((line) => !NOISE.test(line));
  throw new SetupError(`npm ${args[0]} failed:\n${lines.slice(-LINES_SHOWN).join("\n")}`);
}

/** Runs npm, but fails fast if the registry is down. npm would retry for over a minute, for each dependency. */
export async function npmOnline([command = "", ...args]: string[], options: NpmOptions): Promise<string> {
  const ping = await tryNpm(["ping", ...IMPATIENT], options);
  // Any HTTP status will do: private registries often refuse a ping.
  if (!ping.failed || /\bE\d{3}\b/.test(ping.all)) return npm([command, ...args], options);
  // The command is still tried once, since npm's cache or a scope's own registry may have all that is needed.
  return npm([command, ...IMPATIENT, ...args], options).catch((error: Error) => {
    throw new SetupError(`${error.message}\nThe registry does not answer. Check its address, and the network.`);
  });
}

export async function tryNpm([command = "", ...args]: string[], { cwd, registry }: NpmOptions): Promise<NpmResult> {
  // An outer `npm publish --dry-run` or `npm install --global` would pass these on through the environment.
  const flags = ["--no-audit", "--no-fund", "--no-update-notifier", "--dry-run=false", "--global=false"];
  // An outer `npm run --silent` would pass on its log level, and a failure would then come with no reason.
  const all = [command, ...flags, "--loglevel=error", ...(registry ? [`--registry=${registry}`] : []), ...args];
  const result = await execa("npm", all, { cwd, all: true, stdin: "ignore", reject: false });
  if (errorCode(result) === "ENOENT") throw new SetupError("npm is not on PATH. Install it with Node.js.");
  return result;
}

/** The settings that npm has in a folder. One that is too old lacks those that start with `allow-`. */
export async function npmSettings(options: NpmOptions): Promise<Record<string, unknown>> {
  return (parseJson(await npm(["config", "list", "--json", "--workspaces=false"], options)) ?? {}) as Record<
    string,
    unknown
  >;
}

export function packFolder(folder: string, work: string): Promise<string> {
  return pack(npm, ".", work, { cwd: folder });
}

export function download(spec: string, work: string, options: NpmOptions): Promise<string> {
  // npm 12 refuses both kinds unless told, and `npm pack` does not count its own argument as "root".
  const kind = kindOf(spec);
  return pack(npmOnline, spec, work, options, kind === "git" || kind === "remote" ? [`--allow-${kind}=all`] : []);
}

/** Gives the path of the tarball that npm makes of any spec, in a new folder under `work`. */
async function pack(
  run: typeof npm,
  spec: string,
  work: string,
  options: NpmOptions,
  flags: string[] = [],
): Promise<string> {
  const destination = mkdtempSync(join(work, "pack-"));
  await run(["pack", `--pack-destination=${destination}`, ...flags, "--", spec], options);
  return join(destination, readdirSync(destination)[0] as string);
}

export interface PublishFlags {
  dryRun?: boolean;
  tag?: string;
  access?: string;
  registry?: string;
}

/** npm gets the terminal, so that a login or a one-time code works. Gives its exit status. */
export async function publishTarball(
  tarball: string,
  folder: string,
  { dryRun, tag, access, registry }: PublishFlags,
): Promise<number> {
  const valued = Object.entries({ tag, access, registry }).flatMap(([flag, value]) =>
    value ? [`--${flag}=${value}`] : [],
  );
  const args = ["publish", tarball, ...valued, ...(dryRun ? ["--dry-run"] : [])];
  const { exitCode = 1 } = await execa("npm", args, { cwd: folder, stdio: "inherit", reject: false });
  return exitCode;
}
