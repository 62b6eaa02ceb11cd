import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { ROOT, temporaryFolder, write } from "./support/project.js";

test.each([
  [0, { "toolchain/cli/a.ts": 'import { b } from "../../runtime/call/b.js";' }],
  [1, { "runtime/call/b.ts": 'import type { A } from "../../toolchain/cli/a.js";' }],
  [1, { "runtime/call/deep/b.ts": 'await import("../../lifecycle/a.js");' }],
  [1, { "unlisted/c.ts": "" }],
  [0, { "runtime/modules/prepare.ts": 'await import("../../toolchain/compile/compile.js");' }],
  [1, { "runtime/modules/prepare.ts": 'import { compile } from "../../toolchain/compile/compile.js";' }],
  [1, { "runtime/modules/other.ts": 'await import("../../toolchain/compile/compile.js");' }],
  [1, { "main.ts": 'import "./toolchain/cli/program.js";' }],
  [0, { "runtime/call/a.ts": 'import "./b.js";\nimport "./c.js";', "runtime/call/b.ts": 'import "./c.js";' }],
  [1, { "runtime/call/a.ts": 'import "./b.js";', "runtime/call/b.ts": 'import type { A } from "./a.js";' }],
])("the check of imports exits %i for %j", async (status, files) => {
  const args = [join(ROOT, "scripts/check-imports.js"), write(temporaryFolder(), files)];
  expect((await execa(process.execPath, args, { reject: false })).exitCode).toBe(status);
});
