import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { atMost } from "../report.js";
import { interleave } from "../sampling.js";

/** The first round, which is not kept, warms npm's cache. */
export async function install({ workspace, quick }) {
  const { folder, tarball, npm } = await workspace.templateProject();
  const installers = {
    ours: async () => (await workspace.install("golem-tools", [folder])).folder,
    async floor() {
      const target = workspace.newFolder();
      writeFileSync(join(target, "package.json"), "{}");
      await npm(["install", "--omit=dev", "--no-audit", "--no-fund", tarball], target);
      return target;
    },
  };
  const samples = await interleave(installers, { rounds: quick ? 1 : 9, warmUp: quick ? 0 : 1 }, async (run) => {
    const startedAt = performance.now();
    const installed = await run();
    const seconds = (performance.now() - startedAt) / 1000;
    rmSync(installed, { recursive: true });
    return seconds;
  });
  const targets = [atMost(1.2, samples.ours, samples.floor, "one `npm install`")];
  return { rows: [{ title: "`golem install .` of the `tools` template (s)", samples, targets }] };
}
