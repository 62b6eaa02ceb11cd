import { cpSync, existsSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { startHost } from "golem-agent-sdk/testing";
import { expect, test } from "vitest";
import { extension, golem, ROOT, withPackages, write } from "../support/project.js";
import { envFor, eventually } from "../support/running.js";

const REFUSAL = "golem: two copies of golem-agent-sdk cannot work together";
const TOOLS = 'import { where } from "kit";\nexport const tools = { where: () => where() };';

/** Puts a second copy of the build into a folder's node_modules. `edit` changes the script of its core. */
function withCopy(folder, edit = (code) => code) {
  const copy = join(folder, "node_modules/golem-agent-sdk");
  for (const entry of ["package.json", "bin", "dist"])
    cpSync(join(ROOT, entry), join(copy, entry), { recursive: true });
  symlinkSync(join(ROOT, "node_modules"), join(copy, "node_modules"));
  const name = readdirSync(join(copy, "dist")).find((file) => file.startsWith("core-"));
  writeFileSync(join(copy, "dist", name), edit(readFileSync(join(copy, "dist", name), "utf8")));
  return folder;
}

/** Gives the project's folder, and that of its library. */
function withKit(code = 'import { dataDir } from "golem-agent-sdk";\nexport const where = () => dataDir();') {
  const cwd = extension(TOOLS);
  const kit = { "package.json": { name: "kit", type: "module", main: "index.js" }, "index.js": code };
  return [cwd, write(join(cwd, "node_modules/kit"), kit)];
}

test.concurrent("a library shares the extension through the very copy that handed the command over", async () => {
  const [cwd, kit] = withKit();
  withCopy(cwd);
  withPackages(kit, ["golem-agent-sdk"]);
  expect((await golem(["call", "where"], { cwd })).stdout).toBe(join(cwd, ".golem/sample/data"));
});

test.concurrent("a library's copy with another compatibility number stops the start", async () => {
  const [cwd, kit] = withKit();
  withCopy(kit, (code) => code.replace(/COMPATIBILITY=\s*\d+/, "COMPATIBILITY=-1"));
  expect(await golem(["call", "where"], { cwd })).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining(REFUSAL),
  });
});

test.concurrent("so does a copy from before the number, which would keep a state of its own", async () => {
  const [cwd] = withKit(`const own = (globalThis[Symbol.for("golem-agent-sdk.extension")] ??= {});
export const where = () => own;`);
  expect(await golem(["call", "where"], { cwd })).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining(REFUSAL),
  });
});

test.concurrent("the compiled code of the core is kept beside the package, and is made again when damaged", async () => {
  const cwd = withCopy(extension("export const tools = { one: () => 1 };"));
  const bin = join(cwd, "node_modules/golem-agent-sdk/bin/golem.js");
  const call = async () => (await execa(process.execPath, [bin, "call", "one"], { cwd, stdin: "ignore" })).stdout;
  expect(await call()).toBe("1");
  const file = join(cwd, "node_modules/.cache/golem", `core-${process.versions.v8}-${process.arch}`);
  expect(existsSync(file)).toBe(true);

  const kept = readFileSync(file);
  expect([await call(), readFileSync(file).equals(kept)]).toEqual(["1", true]);
  const damaged = Buffer.from(kept).fill(0xff, 1000, 50_000);
  writeFileSync(file, damaged);
  expect([await call(), readFileSync(file).equals(damaged)]).toEqual(["1", false]);
});

test.concurrent("a library's copy learns that nobody can be reached, as the project's own does", async () => {
  const [cwd, kit] = withKit('import { user } from "golem-agent-sdk";\nexport const where = () => user.canReach();');
  withCopy(kit);
  const host = await startHost({ extensions: [] });
  const child = golem([], { cwd, env: envFor(host), limits: { chatStart: 0 } });
  try {
    await eventually(() => expect(host.registrations()).toHaveLength(1));
    expect(await host.call("where")).toBe(false);
  } finally {
    child.kill();
    await host.close();
  }
});
