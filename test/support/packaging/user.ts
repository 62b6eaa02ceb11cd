import { cpSync, existsSync, readdirSync, readFileSync, rmSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { afterAll, expect, vi } from "vitest";
import { golemHere } from "../cli-here.js";
import { golem, ROOT, temporaryFolder, write } from "../project.js";
import { SHARED, startMirror, tarFolder } from "./mirror.js";
import { LEAN, leanTarball } from "./sdk.js";

export const GREET = `/** Greets someone. */
export function greet(name: string): string {
  return "Hello, " + name;
}
export const tools = [greet];
`;

/** A mirror for one test file, whose tests get the time that npm takes on a busy machine. */
export async function mirrorForFile() {
  vi.setConfig({ testTimeout: 600_000, hookTimeout: 600_000 });
  const mirror = await startMirror();
  mirror.add(await leanTarball());
  // Installs are large, so each file's go when it ends.
  const folder = temporaryFolder();
  process.env.TMPDIR = folder;
  afterAll(() => {
    mirror.close();
    rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  });
  return mirror;
}

/** Someone with a home of their own, whose npm knows only this registry. */
export function userOf(registry, home = temporaryFolder()) {
  return newUser(home, { npm_config_registry: registry.url });
}

/** Someone whose npm asks no registry. */
export function offlineUser() {
  return newUser(temporaryFolder(), { npm_config_offline: "true" });
}

function newUser(home, npmSettings) {
  const env = {
    HOME: home,
    TMPDIR: temporaryFolder(),
    NO_COLOR: "1",
    NODE_EXTRA_CA_CERTS: undefined,
    ...npmSettings,
    npm_config_cache: join(SHARED, "npm-cache"),
    npm_config_noproxy: "127.0.0.1",
    npm_config_fetch_retries: "0",
    npm_config_audit: "false",
    npm_config_update_notifier: "false",
  };
  const optionsIn = (cwd, more) => ({ cwd, env: { ...env, ...more }, stdin: "ignore", reject: false });
  const extensions = join(home, ".golem", "extensions");
  return {
    home,
    env,
    extensions,
    stateOf: (name) => join(home, ".golem", "extension-state", name),
    golem: (args, cwd = home, more = {}) => golem(args, optionsIn(cwd, more)),
    golemHere: (args, cwd = home, more = {}) => golemHere(args, optionsIn(cwd, more)),
    run: (program, args, cwd = home, more = {}) => execa(program, args, optionsIn(cwd, more)),
    /** Hidden ones too. */
    entries: () => (existsSync(extensions) ? readdirSync(extensions).sort() : []),
  };
}

export async function succeeds(running) {
  const result = await running;
  expect(result.exitCode, `${result.stdout}\n${result.stderr}`).toBe(0);
  return result;
}

/** Gives the message, which must come with no stack trace. */
export async function fails(running, exitCode = 1) {
  const { stderr, ...result } = await running;
  expect(result.exitCode, stderr).toBe(exitCode);
  expect(stderr).not.toMatch(/^\s+at .*:\d+:\d+\)?$/m);
  return stderr;
}

/** A project that runs on the lean copy of this package once it is built. The rest of the options go into package.json. */
export function project({ source = GREET, files, golem: section, folder = temporaryFolder(), ...fields } = {}) {
  const packageJson = {
    name: "greeter",
    version: "1.0.0",
    type: "module",
    files: ["dist"],
    golem: { tools: "./src/index.ts:tools", ...section },
    ...fields,
    dependencies: { "golem-agent-sdk": LEAN, ...fields.dependencies },
  };
  return write(folder, { "package.json": packageJson, "src/index.ts": source, ...files });
}

export async function built(options) {
  const folder = project(options);
  await succeeds(golem(["build", folder]));
  return folder;
}

/** It can import whatever this repository can, as if `npm install` had run in it. */
export async function builtWithDependencies(options) {
  const folder = project(options);
  symlinkSync(join(ROOT, "node_modules"), join(folder, "node_modules"));
  await succeeds(golem(["build", folder]));
  return folder;
}

export function editPackageJson(folder, fields) {
  const packageJson = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
  return write(folder, { "package.json": { ...packageJson, ...fields } });
}

export function tarballOf(folder) {
  return tarFolder(folder, join(temporaryFolder(), "package.tgz"));
}

/** Installs a project once. Gives a function that makes a new user who has it. */
export async function usersWith(mirror, options) {
  const first = userOf(mirror);
  await succeeds(first.golem(["install", await tarballOf(await built(options))]));
  return (user = userOf(mirror)) => {
    cpSync(first.extensions, user.extensions, { recursive: true, verbatimSymlinks: true });
    return user;
  };
}

/** The release folders of an installed extension. */
export function releasesOf(user, name = "greeter") {
  return readdirSync(join(user.extensions, name)).filter((entry) => entry.startsWith("release-"));
}

/** Whether every upgrade of an extension has registered and cleared up after itself. */
export function isSettled(user, name = "greeter") {
  return releasesOf(user, name).every((release) => !existsSync(join(user.extensions, name, release, "golem-previous")));
}

export async function statusOf(user) {
  return JSON.parse((await succeeds(user.golem(["status", "--json"]))).stdout);
}

export async function problemsOf(user) {
  return (await statusOf(user)).problems.map(({ problem, fix }) => `${problem} ${fix}`);
}

/** Every file's text, by its path. */
export function snapshot(folder) {
  const files = readdirSync(folder, { recursive: true }).filter((file) => statSync(join(folder, file)).isFile());
  return Object.fromEntries(files.map((file) => [file, readFileSync(join(folder, file), "utf8")]));
}

/** Commits a folder as it is, and gives its URL for npm. */
export async function gitUrlOf(folder) {
  const git = (...args) =>
    execa("git", ["-c", "user.name=test", "-c", "user.email=test@localhost", ...args], { cwd: folder });
  await git("init");
  await git("add", ".");
  await git("commit", "-m", "All of it");
  return `git+file://${folder}`;
}
