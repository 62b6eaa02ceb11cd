import { cpSync, mkdirSync, rmSync, symlinkSync } from "node:fs";
import Module from "node:module";
import { dirname, join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { golem, ROOT, temporaryFolder, withPackages, write } from "../support/project.js";
import { PROJECTS } from "./projects.js";

const TSX = join(ROOT, "node_modules/tsx/dist/cli.mjs");
const isOwnScript = (name) => /\.[cm]?[jt]sx?$/.test(name) && !name.includes("node_modules");

const ADDON = `typedef struct env* napi_env;
typedef struct value* napi_value;
int napi_create_int32(napi_env, int, napi_value*);
napi_value napi_register_module_v1(napi_env env, napi_value exports) {
  napi_create_int32(env, 42, &exports);
  return exports;
}`;

async function create({ manifest, entry = "src/index.ts", files, links = {}, packages = [], addon }) {
  const folder = join(temporaryFolder(), "app");
  // These projects are about what runs, so they do without the types that `golem build` would check.
  const unchecked = Object.entries(files).map(([name, text]) => [
    name,
    /\.[cm]?tsx?$/.test(name) ? `// @ts-nocheck\n${text}` : text,
  ]);
  const packageJson = { name: "sample", version: "1.0.0", golem: { tools: `./${entry}:probe` }, ...manifest };
  withPackages(write(folder, { "package.json": packageJson, ...Object.fromEntries(unchecked) }), packages);
  for (const [name, target] of Object.entries(links)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    symlinkSync(target, join(folder, name));
  }
  if (addon) {
    mkdirSync(dirname(join(folder, addon)));
    await execa("cc", ["-shared", "-fPIC", "-x", "c", "-", "-o", join(folder, addon)], { input: ADDON });
  }
  return folder;
}

async function underTsx(cwd, { entry = "src/index.ts", tsconfig }) {
  const driver = `const loaded = await import("./${entry}");
const result = await (loaded.probe ?? loaded.default.probe)();
console.log(typeof result === "string" ? result : JSON.stringify(result));`;
  write(cwd, { "driver.mjs": driver });
  const flags = tsconfig ? ["--tsconfig", tsconfig] : [];
  return outputOf(await execa(process.execPath, [TSX, ...flags, "driver.mjs"], { cwd, reject: false }));
}

const outputOf = ({ exitCode, stdout, stderr }) => (exitCode === 0 ? stdout : `failed: ${stderr}`);
const underGolem = async (cwd) => outputOf(await golem(["call", "probe"], { cwd }));

test.each(Object.entries(PROJECTS))("%s", async (_title, project) => {
  const expected = typeof project.gives === "string" ? project.gives : JSON.stringify(project.gives);
  const folder = await create(project);
  // tsx reaches a worker only on a Node that has synchronous hooks.
  if (!project.needsWorkerHooks || "registerHooks" in Module) {
    expect.soft(await underTsx(await create(project), project), "under tsx").toBe(expected);
  }
  expect.soft(await underGolem(folder), "from source").toBe(expected);

  expect(outputOf(await golem(["build", folder])), "the build").toBe("");
  // Somewhere else and without its sources, only the build can run.
  const moved = join(temporaryFolder(), "app");
  cpSync(dirname(folder), dirname(moved), { recursive: true, verbatimSymlinks: true });
  rmSync(dirname(folder), { recursive: true });
  for (const name of Object.keys(project.files).filter(isOwnScript)) rmSync(join(moved, name));
  expect(await underGolem(moved), "built").toBe(expected);
});
