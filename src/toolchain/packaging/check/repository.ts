import { execa } from "execa";
import type { Manifest } from "../../../start/manifest/manifest.js";
import { type Finding, warning } from "./finding.js";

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
