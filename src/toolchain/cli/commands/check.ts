import { type Manifest, readManifest } from "../../../start/manifest/manifest.js";
import { type CheckOptions, checkExtension } from "../../packaging/check/check.js";
import { inTemporaryFolder } from "../../packaging/scratch.js";
import { sayFindings } from "../terminal/findings.js";
import { paint, say, withProgress } from "../terminal/style.js";

export function run(folder = ".", flags: Pick<CheckOptions, "registry" | "trial">): Promise<number> {
  const manifest = readManifest(folder);
  return inTemporaryFolder(async (work) => ((await checkAndReport(manifest, { ...flags, work })) ? 0 : 1));
}

/** Gives the tarball if it passed. */
export async function checkAndReport(
  manifest: Manifest,
  options: Omit<CheckOptions, "progress">,
): Promise<string | undefined> {
  const { tarball, findings } = await withProgress((progress) => checkExtension(manifest, { ...options, progress }));
  sayFindings(findings);
  const errors = findings.filter(({ level }) => level === "error").length;
  const label = `${manifest.packageJson.name}@${manifest.packageJson.version}`;
  say(
    errors > 0
      ? paint("red", `${label} failed the check, with ${errors} to mend.`)
      : paint("green", `${label} passed the check.`),
  );
  return errors > 0 ? undefined : tarball;
}
