import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import parseSpec from "npm-package-arg";
import { SetupError } from "../../core/protocol/errors.js";
import { parseJson } from "../../core/protocol/json.js";
import { download, type NpmOptions, npmOnline } from "./npm.js";
import { kindOf } from "./specs.js";
import { type Tarball, unpack } from "./tarball.js";

/** Gets the package that an npm name or a URL names. npm packs no lock file, so a git repository is checked out too. */
export async function downloadPackage(spec: string, work: string, options: NpmOptions): Promise<Tarball> {
  if (kindOf(spec) !== "git") return unpack(await download(spec, work, options), work);
  const answer = await npmOnline(["view", "--json", "--allow-git=all", "--", spec, "_resolved"], options);
  const [commit] = [parseJson(answer)].flat() as [string];
  const tarball = await unpack(await download(commit, work, options), work);
  return { ...tarball, project: await checkOut(commit, work) };
}

async function checkOut(spec: string, work: string): Promise<string> {
  const { hosted, fetchSpec, gitCommittish } = parseSpec(spec);
  // As npm does, this tries a well-known host's public address before the one that needs a key.
  const path = hosted && `${hosted.domain}/${[hosted.user, hosted.project].filter(Boolean).join("/")}.git`;
  const addresses = [
    ...(path && !fetchSpec?.startsWith("https:") ? [`https://${path}`] : []),
    fetchSpec ?? `ssh://git@${path}`,
  ];
  let reason = "";
  for (const address of addresses) {
    const cwd = mkdtempSync(join(work, "clone-"));
    const git = execa({ cwd, stdin: "ignore", env: { GIT_TERMINAL_PROMPT: "0" }, reject: false });
    const cloned = await git`git clone --quiet --no-checkout --filter=blob:none -- ${address} .`;
    const last = cloned.failed ? cloned : await git`git checkout --quiet --detach ${gitCommittish as string}`;
    if (!last.failed) return cwd;
    reason = last.stderr || "git is not on PATH.";
  }
  throw new SetupError(`cannot check out the repository to read its lock file:\n${reason}`);
}
