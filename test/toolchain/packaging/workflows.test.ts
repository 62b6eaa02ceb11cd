import { readFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { ROOT, temporaryFolder, write } from "../../support/project.js";

test.each([
  [".github/workflows/publish.yml", "sdk-v"],
  ["templates/_common/github/workflows/publish.yml", "v"],
])("%s runs on %s* tags, and stops when the tag and package.json differ", async (file, prefix) => {
  const workflow = readFileSync(join(ROOT, file), "utf8");
  expect(workflow).toContain(`tags: ["${prefix}*"]`);
  const [, script] = /name: Compare the tag with package\.json\n +run: \|\n((?: {10}.*\n)+)/.exec(workflow);
  const cwd = write(temporaryFolder(), { "package.json": { version: "1.2.3", type: "module" } });
  const onTag = (tag) => execa("sh", ["-ec", script], { cwd, env: { GITHUB_REF_NAME: prefix + tag }, reject: false });
  expect(await onTag("1.2.3")).toMatchObject({ exitCode: 0 });
  expect(await onTag("1.2.4")).toMatchObject({ exitCode: 1, stderr: expect.stringContaining("has version 1.2.3") });
});
