import { readManifest } from "../../../start/manifest/manifest.js";
import { type PublishFlags, publishTarball } from "../../packaging/npm.js";
import { inTemporaryFolder } from "../../packaging/scratch.js";
import { say } from "../terminal/style.js";
import { checkAndReport } from "./check.js";

export function run(folder = ".", flags: PublishFlags & { trial: boolean }): Promise<number> {
  const manifest = readManifest(folder);
  return inTemporaryFolder(async (work) => {
    const { registry, trial } = flags;
    const tarball = await checkAndReport(manifest, { work, registry, trial, isPublishing: true });
    if (tarball) return publishTarball(tarball, manifest.folder, flags);
    say("Nothing was published.");
    return 1;
  });
}
