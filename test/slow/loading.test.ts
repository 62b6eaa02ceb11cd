import { cpSync, mkdirSync, rmSync } from "node:fs";
import Module from "node:module";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { execa } from "execa";
import { expect, test } from "vitest";
import { buildHere } from "../support/in-process.js";
import { createProject, expectedOf, PROJECTS } from "../support/loading-projects.js";
import { golem, ROOT, temporaryFolder, write } from "../support/project.js";

const TSX = pathToFileURL(join(ROOT, "node_modules/tsx/dist/loader.mjs"));
const isOwnScript = (name) => /\.[cm]?[jt]sx?$/.test(name) && !name.includes("node_modules");

const ADDON = `typedef struct env* napi_env;
typedef struct value* napi_value;
int napi_create_int32(napi_env, int, napi_value*);
napi_value napi_register_module_v1(napi_env env, napi_value exports) {
  napi_create_int32(env, 42, &exports);
  return exports;
}`;

async function create(project) {
  const folder = createProject(project);
  if (project.addon) {
    const addon = join(folder, project.addon);
    mkdirSync(dirname(addon));
    await execa("cc", ["-shared", "-fPIC", "-x", "c", "-", "-o", addon], { input: ADDON });
  }
  return folder;
}

async function underTsx(cwd, { entry = "src/index.ts", tsconfig }) {
  const driver = `const loaded = await import("./${entry}");
const result = await (loaded.probe ?? loaded.default.probe)();
console.log(typeof result === "string" ? result : JSON.stringify(result));`;
  write(cwd, { "driver.mjs": driver });
  const env = { TSX_TSCONFIG_PATH: tsconfig };
  return outputOf(await execa(process.execPath, [`--import=${TSX}`, "driver.mjs"], { cwd, env, reject: false }));
}

const outputOf = ({ exitCode, stdout, stderr }) => (exitCode === 0 ? stdout : `failed: ${stderr}`);
const underGolem = async (cwd) => outputOf(await golem(["call", "probe"], { cwd }));

test.each(Object.entries(PROJECTS))("%s", async (_title, project) => {
  const expected = expectedOf(project);
  const folder = await create(project);
  // tsx reaches a worker only on a Node that has synchronous hooks.
  if (!project.needsWorkerHooks || "registerHooks" in Module) {
    expect.soft(await underTsx(await create(project), project), "under tsx").toBe(expected);
  }
  // The other tiers run the rest from source.
  if (project.addon) expect.soft(await underGolem(folder), "from source").toBe(expected);

  await buildHere(folder);
  // Somewhere else and without its sources, only the build can run.
  const moved = join(temporaryFolder(), "app");
  cpSync(dirname(folder), dirname(moved), { recursive: true, verbatimSymlinks: true });
  rmSync(dirname(folder), { recursive: true });
  for (const name of Object.keys(project.files).filter(isOwnScript)) rmSync(join(moved, name));
  expect(await underGolem(moved), "built").toBe(expected);
});
