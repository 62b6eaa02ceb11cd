import { cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { build } from "esbuild";
import { execa } from "execa";
import { pythonWithSdk } from "../scripts/python.js";
import { SECRETS } from "./subjects/secrets.js";

const ROOT = fileURLToPath(new URL("..", import.meta.url));
const SOURCES = join(ROOT, "bench/subjects");
export const GOLEM = [process.execPath, join(ROOT, "bin/golem.js")];

const WITHOUT_NAGLE = `import socketserver, golem.__main__ as golem
socketserver.StreamRequestHandler.disable_nagle_algorithm = True
golem.serve()`;

/** Prepares the programs to measure in a temporary folder. Each is `{ command, folder, protocol?, name? }`. */
export class Workspace {
  #root;
  #count = 0;

  /** Only these variables reach a program: NODE_EXTRA_CA_CERTS, for one, would add 50 ms to every start of Node. */
  constructor(root, host) {
    this.#root = root;
    this.env = { PATH: process.env.PATH, HOME: root, GOLEM_URL: host.url, GOLEM_TOKEN: host.token, ...SECRETS };
    const npm = { npm_config_userconfig: join(homedir(), ".npmrc"), npm_config_cache: join(homedir(), ".npm") };
    /** With the user's own npm settings. */
    this.npmEnv = { ...npm, ...process.env, GOLEM_STATE_DIR: undefined, ...this.env };
  }

  /** This package, serving the ten functions and as many more as make `tools`. `importing` adds an import of it. */
  ours({ built = true, tools = 10, importing = false, openapi } = {}) {
    const files = {
      "functions.ts": readFileSync(join(SOURCES, "functions.ts"), "utf8") + moreFunctions(tools - 10),
      "index.ts": `${importing ? 'import "golem-agent-sdk";\n' : ""}export * as tools from "./functions.js";\n`,
    };
    return this.#extension({ tools: "./index.ts:tools", openapi }, files, built);
  }

  /** The floor and this package, each from TypeScript source that imports `count` more modules. */
  async largeProjects(count) {
    const shared = ["functions.ts", "model.ts"].map((name) => [name, readFileSync(join(SOURCES, name))]);
    const files = { ...moreModules(count), ...Object.fromEntries(shared) };
    const index = 'import "./part0.js";\nexport * as tools from "./functions.js";\n';
    const ours = await this.#extension({ tools: "./index.ts:tools" }, { ...files, "index.ts": index }, false);
    const folder = this.newFolder();
    const floor = `import "./part0.js";\n${readFileSync(join(SOURCES, "floor.js"), "utf8")}`;
    const all = { ...files, "floor.ts": floor, "package.json": '{ "type": "module" }' };
    for (const [name, content] of Object.entries(all)) writeFileSync(join(folder, name), content);
    // The `tsx` command starts a second process, so this is its quicker form.
    return { ours, tsx: { folder, command: [process.execPath, "--import", import.meta.resolve("tsx"), "floor.ts"] } };
  }

  /** With no rule to allow it, a call would need an approval. */
  ourGuarded() {
    const files = ["guarded.js", "shapes.js", "functions.ts"].map((name) => [name, readFileSync(join(SOURCES, name))]);
    const golem = { tools: "./guarded.js:tools", permissions: { mode: "ask", allow: ["*"] } };
    return this.#extension(golem, Object.fromEntries(files), true);
  }

  ourProvider() {
    const golem = { provider: { id: "model", entrypoint: "./model.ts:Model" } };
    return this.#extension(golem, { "model.ts": readFileSync(join(SOURCES, "model.ts")) }, true);
  }

  /** `side` is `near` or `far`. */
  ourStreams(side) {
    const golem = { tools: `./streams.ts:${side}`, uses: ["far_copy"] };
    return this.#extension(golem, { "streams.ts": readFileSync(join(SOURCES, "streams.ts")) }, true);
  }

  ourEvents() {
    const golem = { tools: "./events.ts:tools", channel: { id: "chat", entrypoint: "./events.ts:Chat" } };
    return this.#extension(golem, { "events.ts": readFileSync(join(SOURCES, "events.ts")) }, true);
  }

  ourChat() {
    const golem = { tools: "./chat.ts:tools", channel: { id: "chat", entrypoint: "./chat.ts:Chat" } };
    return this.#extension(golem, { "chat.ts": readFileSync(join(SOURCES, "chat.ts")) }, true);
  }

  ourBusy() {
    return this.#extension({ tools: "./busy.js:tools" }, { "busy.js": readFileSync(join(SOURCES, "busy.js")) }, false);
  }

  ourWorst() {
    const files = ["worst.js", "worst-arguments.js"].map((name) => [name, readFileSync(join(SOURCES, name))]);
    return this.#extension({ tools: "./worst.js:tools" }, Object.fromEntries(files), true);
  }

  /** Runs `golem install` and gives what the host would launch. */
  async install(name, args) {
    await this.golem(["install", ...args], { env: this.npmEnv });
    const folder = join(this.#root, ".golem/extensions", name);
    return { name, folder, command: [join(folder, ".venv/bin/python"), "-m", "golem"] };
  }

  /** A project from the `tools` template, which depends on the packed package as it would on the published one. */
  async templateProject() {
    const folder = this.newFolder();
    const npm = (args, cwd) => execa("npm", args, { cwd, env: this.npmEnv, extendEnv: false });
    const pack = async (cwd) =>
      join(folder, (await npm(["pack", "--pack-destination", folder], cwd)).stdout.split("\n").at(-1));
    const project = join(folder, "golem-tools");
    await this.golem(["new", project, "--template", "tools", "--sdk", await pack(ROOT)], { env: this.npmEnv });
    return { folder: project, tarball: await pack(project), npm };
  }

  golem(args, options) {
    return execa(GOLEM[0], [GOLEM[1], ...args], { cwd: this.#root, env: this.env, extendEnv: false, ...options });
  }

  async floor() {
    const folder = this.newFolder();
    return { folder, command: [process.execPath, await bundle("floor.js", folder)] };
  }

  async mcp(source = "mcp.js") {
    const folder = this.newFolder();
    symlinkSync(join(ROOT, "node_modules"), join(folder, "node_modules"));
    return { folder, command: [process.execPath, await bundle(source, folder)], protocol: "mcp" };
  }

  /** The MCP server from source, as its author would run it while working on it. */
  watchedMcp() {
    const folder = this.newFolder();
    symlinkSync(join(ROOT, "node_modules"), join(folder, "node_modules"));
    cpSync(SOURCES, folder, { recursive: true });
    writeFileSync(join(folder, "package.json"), '{ "type": "module" }');
    return { folder, command: [process.execPath, fileURLToPath(import.meta.resolve("tsx/cli")), "watch", "mcp.js"] };
  }

  /** `nagle: false` changes one socket option, to show how much of a figure is a TCP stall. */
  async python({ provider = false, nagle = true } = {}) {
    const folder = this.newFolder();
    cpSync(join(SOURCES, "subject.py"), join(folder, "subject.py"));
    const offers = provider ? ["--provider", "model=subject:Model"] : ["--tools", "subject:tools"];
    return {
      folder,
      command: [await pythonWithSdk(), ...(nagle ? ["-m", "golem"] : ["-c", WITHOUT_NAGLE]), ...offers],
    };
  }

  /** The five that most rows compare. */
  async contenders() {
    const peers = { python: await this.python(), mcp: await this.mcp(), fastmcp: await this.mcp("fastmcp.js") };
    return { ours: await this.ours(), floor: await this.floor(), ...peers };
  }

  /** The provider's own code, to check its answers against. */
  async importModel() {
    return import(pathToFileURL(await bundle("model.ts", this.newFolder())));
  }

  async #extension(golem, files, built) {
    const folder = this.newFolder();
    const packageJson = JSON.stringify({ name: "subject", version: "1.0.0", type: "module", golem });
    const compilerOptions = { strict: true, target: "es2023", module: "nodenext", types: ["node"], skipLibCheck: true };
    const all = { ...files, "package.json": packageJson, "tsconfig.json": JSON.stringify({ compilerOptions }) };
    for (const [name, content] of Object.entries(all)) writeFileSync(join(folder, name), content);
    for (const [name, target] of [
      ["golem-agent-sdk", ROOT],
      ["zod", join(ROOT, "node_modules/zod")],
      ["@types/node", join(ROOT, "node_modules/@types/node")],
    ]) {
      const link = join(folder, "node_modules", name);
      mkdirSync(dirname(link), { recursive: true });
      symlinkSync(target, link);
    }
    if (built) await this.golem(["build"], { cwd: folder });
    const offers = golem.tools ? ["--tools", golem.tools] : ["--provider", `model=${golem.provider.entrypoint}`];
    return { folder, command: [...GOLEM, ...offers], cache: join(folder, "node_modules/.cache") };
  }

  newFolder() {
    const folder = join(this.#root, `subject-${this.#count++}`);
    mkdirSync(folder);
    return folder;
  }
}

async function bundle(source, folder) {
  const outfile = join(folder, "main.mjs");
  const options = { bundle: true, packages: "external", platform: "node", format: "esm" };
  await build({ ...options, entryPoints: [join(SOURCES, source)], outfile });
  return outfile;
}

function moreFunctions(count) {
  const one = (_, index) => `
/** Look up entry ${index} of the catalogue. */
export function lookup${index}(key${index}: string, limit = ${index}, exact?: boolean) {
  return [key${index}, limit, exact].join();
}
`;
  return Array.from({ length: count }, one).join("");
}

/** A tree in which each module imports three more. */
function moreModules(count) {
  const one = (_, index) => {
    const children = [1, 2, 3].map((step) => index * 3 + step).filter((child) => child < count);
    const text = `${children.map((child) => `import { total${child} } from "./part${child}.js";\n`).join("")}
export interface Row${index} { id: string; amount: number }
export class Ledger${index} {
  readonly rows: Row${index}[] = [];
  add(row: Row${index}): this { this.rows.push(row); return this; }
}
export function total${index}(rows: Row${index}[]): number {
  return rows.reduce((sum, { amount }) => sum + amount, 0)${children.map((child) => ` + total${child}([])`).join("")};
}
`;
    return [`part${index}.ts`, text];
  };
  return Object.fromEntries(Array.from({ length: count }, one));
}
