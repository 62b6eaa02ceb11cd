import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "smol-toml";
import { expect, onTestFinished } from "vitest";
import { temporaryFolder } from "../project.js";
import { envFor, eventually, hostFor } from "../running.js";

// What `golem serve` is documented to do with ~/.golem/extensions, written apart from the code that installs there.

/** Step 1. It fails on whatever could stop the host from starting. */
export function listAsHost(extensions) {
  const names = existsSync(extensions) ? readdirSync(extensions).filter((name) => !name.startsWith(".")) : [];
  return names.map((name) => {
    const folder = join(extensions, name);
    const { project, tool } = parse(readFileSync(join(folder, "pyproject.toml"), "utf8"));
    expect(project.name).toBe(name);
    expect(name).toMatch(/^(?=.{1,64}$)[a-z0-9]+(-[a-z0-9]+)*$/);
    expect(project.version).toMatch(/./);
    const args = ["provider", "channel", "tools"].flatMap((kind) => {
      const given = tool.golem[kind];
      if (given === undefined) return [];
      expect(given.entrypoint ?? given).toMatch(/^[^:]+:[^:]+$/);
      return [`--${kind}`, kind === "tools" ? given : `${given.id}=${given.entrypoint}`];
    });
    expect(args).not.toEqual([]);
    return { ...project, folder, args };
  });
}

/** Steps 2 and 3. `env` is the host's whole environment, but for HOME, which is the one that the extension is in. */
export function spawnAsHost({ name, folder, args }, host, env = { PATH: process.env.PATH }) {
  const home = /^(.*)\/\.golem\/extensions\/[^/]+$/s.exec(folder)?.[1] ?? temporaryFolder();
  const conf = join(home, ".golem", "conf.json");
  const configured = existsSync(conf) ? JSON.parse(readFileSync(conf, "utf8")).extensions?.[name]?.env : {};
  const bin = join(folder, ".venv", "bin");
  const child = spawn(join(bin, "python"), ["-m", "golem", "--name", name, ...args], {
    cwd: folder,
    env: { HOME: home, ...env, ...configured, ...envFor(host), PATH: `${bin}:${env.PATH}` },
    stdio: ["ignore", "pipe", "pipe"],
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  const running = { pid: child.pid, printed: "", closed: once(child, "close") };
  for (const output of [child.stdout, child.stderr]) {
    output.on("data", (chunk) => {
      running.printed += chunk;
    });
  }
  /** Step 5. Its outputs close only when no process that inherited them is left. */
  const kill = () => child.kill("SIGKILL") && running.closed;
  return Object.assign(running, { kill });
}

/** Starts the one installed extension, and waits until it has registered or ended. */
export async function startAsHost(extensions, host, env) {
  const [extension, ...others] = listAsHost(extensions);
  expect(others).toEqual([]);
  const addressOf = () => host.registrations().find(({ name }) => name === extension.name)?.callback_url;
  const earlier = addressOf();
  const running = spawnAsHost(extension, host, env);
  let hasEnded = false;
  running.closed.then(() => {
    hasEnded = true;
  });
  await eventually(() => expect(hasEnded || addressOf() !== earlier, running.printed).toBe(true));
  return Object.assign(running, { host, hasRegistered: addressOf() !== earlier });
}

/** The same for one that must register. Calling it again with `host` is step 4. */
export async function serve(extensions, { env, host } = {}) {
  const running = await startAsHost(extensions, host ?? (await hostFor()), env);
  expect(running.hasRegistered, running.printed).toBe(true);
  return running;
}

/** What the user's one extension says to Ada. It is not left running. */
export async function greeting(user) {
  const { host, kill } = await serve(user.extensions);
  return host.call("greet", { name: "Ada" }).finally(kill);
}
