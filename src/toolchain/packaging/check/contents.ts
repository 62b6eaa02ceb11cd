import { existsSync, readdirSync, readFileSync } from "node:fs";
import { basename, join, sep } from "node:path";
import { execa } from "execa";
import { readEnvFile } from "../../../core/environment/env-file.js";
import { SDK_NAME } from "../../../core/environment/own-package.js";
import type { PackageJson } from "../../../core/environment/package-json.js";
import type { Environment } from "../../../core/environment/settings.js";
import { isFile } from "../../../core/environment/source-files.js";
import { Secrets } from "../../../core/extension/secrets/secrets.js";
import type { Manifest } from "../../../start/manifest/manifest.js";
import type { Compilation } from "../../../start/modules/record.js";
import { isGenerated, programsOf } from "../program.js";
import { localPathOf, productionDependencies } from "../specs.js";
import { error, type Finding, warning } from "./finding.js";

const SECRET_NAME =
  /^\.env|\.env$|^\.(npmrc|netrc|pypirc|git-credentials)$|^id_(rsa|dsa|ecdsa|ed25519)$|\.(key|p12|pfx|jks)$|^(secrets?|credentials|service-account.*)\.(json|ya?ml|toml)$/i;
const EXAMPLE_NAME = /[.-](example|sample|template)$/i;
const SECRET_CONTENT =
  /-----BEGIN [A-Z ]*PRIVATE KEY-----(?:\s|\\[nr])+[\w+/]{20}|\b(npm_\w{36}|gh[pousr]_\w{36}|AKIA[0-9A-Z]{16}|sk-[\w-]{40,})\b/;

export function isNamedAsSecret(file: string): boolean {
  return SECRET_NAME.test(basename(file)) && !EXAMPLE_NAME.test(file);
}

/** `unpacked` holds the files of the tarball. */
export function findSecrets(unpacked: string, { folder, env = {} }: Manifest, environment: Environment): Finding[] {
  // A default is in package.json, and so is meant to be published.
  const given = Object.keys({ ...readEnvFile(join(folder, ".env")), ...env }).flatMap((name) => {
    const value = environment[name];
    return value && value !== env[name]?.default ? [{ name, value }] : [];
  });
  const lists = given.map(({ name, value }) => {
    const secrets = new Secrets();
    secrets.addEnvironment({ [name]: value }, env);
    return { name, secrets };
  });
  const files = (readdirSync(unpacked, { recursive: true }) as string[]).filter((file) => isFile(join(unpacked, file)));
  return files.flatMap((file) => {
    const text = readFileSync(join(unpacked, file), "utf8");
    const held = lists.find(({ secrets }) => secrets.redactData(text) !== text);
    const isSuspect = isNamedAsSecret(file) || SECRET_CONTENT.test(text);
    if (!held && !isSuspect) return [];
    const reason = held ? `holds the value of ${held.name}` : "looks like secrets";
    return [
      error(
        `${file.split(sep).join("/")} ${reason}, and would be published. Remove it, or leave it out of "files" in package.json.`,
      ),
    ];
  });
}

/** A project on an unpublished copy of this package can be checked, but not published. */
export function findLocalDependencies(packageJson: PackageJson, isPublishing: boolean): Finding[] {
  return Object.entries(productionDependencies(packageJson))
    .filter(([, spec]) => localPathOf(spec) ?? /^(git\+file|workspace|catalog):/.test(spec))
    .map(([name, spec]) => {
      const report = name === SDK_NAME && !isPublishing ? warning : error;
      return report(
        `the dependency ${name} is "${spec}", which only this machine has. To publish, depend on a published version.`,
      );
    });
}

/** Finds what a start would not show, because the code asks for it only during a call. */
export function findMissing(
  unpacked: string,
  packageJson: PackageJson,
  { packages, files }: Compilation["needs"],
): Finding[] {
  const declared = productionDependencies(packageJson);
  return [
    ...packages
      .filter((name) => !Object.hasOwn(declared, name) && name !== packageJson.name)
      .map((name) =>
        error(`the code imports ${name}, which users will not get. Add it to "dependencies" in package.json.`),
      ),
    ...[...new Set(files)]
      .filter((file) => file.startsWith("..") || !existsSync(join(unpacked, file)))
      .map((file) =>
        error(`the code reads ${file}, which is missing from the package. Add it to "files" in package.json.`),
      ),
  ];
}

/** Finds what would stop `npx` from running a program that `bin` names. */
export function findBrokenPrograms(unpacked: string, packageJson: PackageJson): Finding[] {
  return Object.values(programsOf(packageJson)).flatMap((file) => {
    const broken = (problem: string): Finding[] => [error(`"bin" names ${file}, which ${problem}`)];
    if (!isFile(join(unpacked, file)))
      return broken('is missing from the package. Add "prepack": "golem build" to "scripts", or correct "bin".');
    const text = readFileSync(join(unpacked, file), "utf8");
    if (/\.[cm]?js$/.test(file) && !text.startsWith("#!"))
      return broken("must start with the line #!/usr/bin/env node. For one that serves your tools, name a new file.");
    const canRun = !isGenerated(text) || Object.hasOwn(productionDependencies(packageJson), SDK_NAME);
    return canRun ? [] : broken(`needs ${SDK_NAME}. Add that to "dependencies" in package.json.`);
  });
}

/** The host and path of `https://user@host/path`, `ssh://git@host/path` or `git@host:path`. A password stays out. */
const REMOTE = /^(?:(?:https?|ssh|git):\/\/(?:[^/]*@)?([^/:]+)(?::\d+)?\/|[^@/]+@([^:/]+):\/?)(.+?)(?:\.git)?\/?$/;

/** With trusted publishing, npm compares this field with the repository that the workflow runs in. */
export async function findMissingRepository({ folder, packageJson }: Manifest): Promise<Finding[]> {
  if (packageJson.repository) return [];
  const git = async (...args: string[]): Promise<string> =>
    (await execa("git", args, { cwd: folder, reject: false })).stdout ?? "";
  const remotes = (await git("remote")).split("\n").filter(Boolean);
  const remote = remotes.includes("origin") ? "origin" : remotes[0];
  const [, host, sshHost, path] = (remote && REMOTE.exec(await git("remote", "get-url", "--", remote))) || [];
  if (!path) return [];
  const directory = (await git("rev-parse", "--show-prefix")).replace(/\/$/, "") || undefined;
  const value = JSON.stringify({ type: "git", url: `git+https://${host ?? sshHost}/${path}.git`, directory });
  return [
    warning(
      `package.json has no "repository", so npm will refuse trusted publishing from a public repository. Add "repository": ${value}`,
    ),
  ];
}
