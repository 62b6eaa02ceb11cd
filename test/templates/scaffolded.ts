import { readdirSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { ROOT, temporaryFolder, write } from "../support/project.js";

export const TEMPLATES = readdirSync(join(ROOT, "templates")).filter((name) => !name.startsWith("_"));

const env = {
  npm_config_cache: join(process.env.TEST_REAL_HOME, ".npm"),
  npm_config_userconfig: join(process.env.TEST_REAL_HOME, ".npmrc"),
  npm_config_prefer_offline: "true",
  NO_COLOR: "1",
  // SQLite is compiled, not fetched from its releases page. Without optimisation that takes a fraction of the time.
  npm_config_build_from_source: "better-sqlite3",
  CFLAGS: "-O0",
  CXXFLAGS: "-O0",
  // Should a template lose its own guard, no test may reach a GPU download or a real service.
  ONNXRUNTIME_NODE_INSTALL: "skip",
  OPENAI_BASE_URL: "http://127.0.0.1:9/v1",
  ANTHROPIC_BASE_URL: "http://127.0.0.1:9/v1",
  GOOGLE_GENERATIVE_AI_BASE_URL: "http://127.0.0.1:9/v1beta",
  TELEGRAM_API_URL: "http://127.0.0.1:9",
  WEATHER_API_URL: "http://127.0.0.1:9",
  SLACK_API_URL: "http://127.0.0.1:9",
  DISCORD_API_URL: "http://127.0.0.1:9",
};

/** Gives all that the command printed, and rejects with it when the command fails. */
export async function run(cwd, [command, ...args], more = {}) {
  const { all } = await execa(command, args, { cwd, env: { ...env, ...more }, all: true, stdin: "ignore" });
  return all;
}

export function binOf(folder, name) {
  return join(folder, "node_modules", ".bin", name);
}

async function installTarball() {
  const folder = write(temporaryFolder(), { "package.json": { private: true } });
  await run(ROOT, ["npm", "pack", "--ignore-scripts", `--pack-destination=${folder}`]);
  const tarball = readdirSync(folder).find((name) => name.endsWith(".tgz"));
  await run(folder, ["npm", "install", `./${tarball}`]);
  return folder;
}

async function scaffold(template, installation) {
  const folder = join(temporaryFolder(), `my-${template}`);
  await run(installation, [binOf(installation, "golem"), "new", folder, "--template", template]);
  return folder;
}

const installation = installTarball();
const projects = new Map();

/** The project that the packed package's `golem new` makes of a template, with its dependencies. Made once. */
export function scaffolded(template) {
  if (!projects.has(template))
    projects.set(
      template,
      installation.then((folder) => scaffold(template, folder)),
    );
  return projects.get(template);
}
