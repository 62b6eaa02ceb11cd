import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { commandHere } from "./command-here.js";
import { onlyServers, variable } from "./mcp-imports.js";
import { oauthService } from "./oauth-service.js";
import { temporaryFolder } from "./project.js";
import { eventually } from "./running.js";

/** A user with a home of their own, and a project that uses a server which needs a login. */
export async function wikiUser({ server = {}, ...options } = {}) {
  const service = await oauthService(options);
  const cwd = onlyServers({ wiki: { url: variable("WIKI"), ...server } });
  const env = { HOME: temporaryFolder(), WIKI: service.url };
  const root = join(env.HOME, ".golem/extension-state");
  const logins = join(root, "bridge/logins");
  const isLogin = (name) => name.endsWith(".json");
  return { service, root, logins, user: { cwd, env }, file: () => join(logins, readdirSync(logins).find(isLogin)) };
}

/** `golem login --no-browser`, in this process. */
export function loginCommand({ cwd, env }, name = "wiki", flags = {}) {
  return commandHere("login", [name, { dir: cwd, browser: false, ...flags }], env);
}

/** Starts that command, and waits until it has printed the address. */
export async function startLoginHere(user, name = "wiki") {
  const command = loginCommand(user, name);
  const pattern = /open this address:\s+(\S+)\n/;
  await eventually(() => expect(command.printed()).toMatch(pattern));
  return { ...command, address: new URL(pattern.exec(command.printed())[1]) };
}

/** Runs that command, and plays the browser. Gives the address that it printed. */
export async function loginHere(user) {
  const { address, ended } = await startLoginHere(user);
  await fetch(address);
  expect(await ended).toBe(0);
  return address;
}
