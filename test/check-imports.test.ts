import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { ROOT, temporaryFolder, write } from "./support/project.js";

test.each([
  [0, { "cli/a.ts": 'import { b } from "../tools/b.js";' }],
  [1, { "tools/b.ts": 'import type { A } from "../cli/a.js";' }],
  [1, { "tools/deep/b.ts": 'await import("../../runtime/a.js");' }],
  [1, { "unlisted/c.ts": "" }],
])("the check of imports exits %i for %j", async (status, files) => {
  const args = [join(ROOT, "scripts/check-imports.js"), write(temporaryFolder(), files)];
  expect((await execa(process.execPath, args, { reject: false })).exitCode).toBe(status);
});
