import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { ROOT, temporaryFolder, write } from "../support/project.js";

test.each([
  [0, { "toolchain/cli/a.ts": 'import { b } from "../../core/call/b.js";' }],
  [1, { "core/call/b.ts": 'import type { A } from "../../toolchain/cli/a.js";' }],
  [1, { "core/call/deep/b.ts": 'await import("../../../start/a.js");' }],
  [1, { "unlisted/c.ts": "" }],
  [0, { "start/modules/prepare.ts": 'await import("../../toolchain/compile/compile.js");' }],
  [1, { "start/modules/prepare.ts": 'import { compile } from "../../toolchain/compile/compile.js";' }],
  [1, { "start/modules/other.ts": 'await import("../../toolchain/compile/compile.js");' }],
  [1, { "main.ts": 'import "./toolchain/cli/program.js";' }],
  [0, { "core/call/a.ts": 'import "./b.js";\nimport "./c.js";', "core/call/b.ts": 'import "./c.js";' }],
  [1, { "core/call/a.ts": 'import "./b.js";', "core/call/b.ts": 'import type { A } from "./a.js";' }],
])("the check of imports exits %i for %j", async (status, files) => {
  const args = [join(ROOT, "scripts/check-imports.js"), write(temporaryFolder(), files)];
  expect((await execa(process.execPath, args, { reject: false })).exitCode).toBe(status);
});
