import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { serve } from "../support/packaging/host-launch.js";
import {
  editPackageJson,
  fails,
  GREET,
  mirrorForFile,
  project,
  succeeds,
  tarballOf,
  userOf,
} from "../support/packaging/user.js";
import { ROOT, temporaryFolder, write } from "../support/project.js";

const mirror = await mirrorForFile();

const library = (name, code, dependencies, version = "1.0.0") => ({
  "package.json": { name, version, type: "module", main: "index.js", dependencies },
  "index.js": code,
});
for (const [version, mark] of Object.entries({ "1.0.0": "! ", "2.0.0": "? " }))
  mirror.add(await tarballOf(write(temporaryFolder(), library("marks", `export default "${mark}";`, {}, version))));

const pnpmInstall = (user, root) =>
  succeeds(user.run(join(ROOT, "node_modules/.bin/pnpm"), ["install", "--no-frozen-lockfile"], root));

/** greeter and words both depend on base, and on marks from the catalog. */
async function workspace(user) {
  const root = write(temporaryFolder(), {
    "package.json": { private: true },
    "pnpm-workspace.yaml": 'packages: ["*"]\ncatalog:\n  marks: 1.0.0\n',
  });
  const shared = { base: "workspace:^", marks: "catalog:" };
  const imports = 'import base from "base";\nimport marks from "marks";\n';
  write(join(root, "base"), library("base", 'export default "Ahoy";'));
  write(join(root, "words"), library("words", `${imports}export default base + marks;`, shared));
  const folder = project({
    folder: join(root, "greeter"),
    source: `// @ts-nocheck\n${imports}import words from "words";\n${GREET.replace('"Hello, "', "words + base + marks")}`,
    dependencies: { words: "workspace:*", ...shared },
  });
  await pnpmInstall(user, root);
  await succeeds(user.golem(["build", folder]));
  return { root, folder };
}

test("workspace: and catalog: dependencies, at any depth, are installed as pnpm has them, once each", async () => {
  const user = userOf(mirror);
  const { root, folder } = await workspace(user);
  await succeeds(user.golem(["install", folder]));
  rmSync(root, { recursive: true });
  expect(await (await serve(user.extensions)).host.call("greet", { name: "Ada" })).toBe("Ahoy! Ahoy! Ada");
  const copies = readdirSync(user.extensions, { recursive: true }).filter((path) => /node_modules.base$/.test(path));
  expect(copies).toHaveLength(1);
});

test("where that cannot be done, the dependency and the fix are named", async () => {
  const user = userOf(mirror);
  const { root, folder } = await workspace(user);
  expect(await fails(user.golem(["install", await tarballOf(folder)]))).toContain(
    'the dependency words is "workspace:*", which npm cannot read. Change that to',
  );
  expect(await fails(user.golem(["publish", folder]))).toMatch(/error: the dependency marks is "catalog:"/);
  editPackageJson(join(root, "base"), { dependencies: { words: "workspace:*" } });
  await pnpmInstall(user, root);
  expect(await fails(user.golem(["install", folder]))).toMatch(/words and .*base depend on each other/);
});
