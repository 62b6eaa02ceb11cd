import { mkdirSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { temporaryFolder, write } from "../support/project.js";
import { serve } from "./support/host-launch.js";
import { editPackageJson, fails, GREET, mirrorForFile, project, succeeds, tarballOf, userOf } from "./support/user.js";

const mirror = await mirrorForFile();

const library = (name, version, text) => ({
  "package.json": { name, version, type: "module", main: "index.js" },
  "index.js": `export default ${JSON.stringify(text)};`,
});
for (const [version, mark] of Object.entries({ "1.0.0": "! ", "2.0.0": "? " }))
  mirror.add(await tarballOf(write(temporaryFolder(), library("marks", version, mark))));

/** Laid out as pnpm leaves it. */
async function workspace(user) {
  const root = temporaryFolder();
  const folder = project({
    folder: join(root, "greeter"),
    source: `// @ts-nocheck\nimport words from "words";\nimport marks from "marks";\n${GREET.replace('"Hello, "', "words + marks")}`,
    dependencies: { words: "workspace:*", marks: "catalog:" },
  });
  const words = write(join(root, "words"), library("words", "1.0.0", "Ahoy"));
  const marks = write(join(root, "node_modules/.pnpm/marks"), library("marks", "1.0.0", "! "));
  mkdirSync(join(folder, "node_modules"));
  for (const [name, target] of Object.entries({ words, marks }))
    symlinkSync(target, join(folder, "node_modules", name));
  await succeeds(user.golem(["build", folder]));
  return { root, folder, words };
}

test("workspace: and catalog: dependencies are installed as the project has them", async () => {
  const user = userOf(mirror);
  const { root, folder } = await workspace(user);
  await succeeds(user.golem(["install", folder]));
  rmSync(root, { recursive: true });
  expect(await (await serve(user.extensions)).host.call("greet", { name: "Ada" })).toBe("Ahoy! Ada");
});

test("where that cannot be done, the dependency and the fix are named", async () => {
  const user = userOf(mirror);
  const { folder, words } = await workspace(user);
  expect(await fails(user.golem(["install", await tarballOf(folder)]))).toContain(
    'its dependency words is "workspace:*", which npm cannot read. Change that to',
  );
  expect(await fails(user.golem(["publish", folder]))).toMatch(/error: the dependency marks is "catalog:"/);
  editPackageJson(words, { dependencies: { marks: "catalog:" } });
  expect(await fails(user.golem(["install", folder]))).toContain('words depends on marks as "catalog:"');
});
