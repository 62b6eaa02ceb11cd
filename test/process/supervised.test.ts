import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { extension, temporaryFolder } from "../support/project.js";
import { background, envFor, eventually, hostFor } from "../support/running.js";

test("a message that waits for its own extension to load ends at its time limit, and the cache is where `env` says", async () => {
  const folder = extension(`import { user } from "golem-agent-sdk";
const told = await user.tell("hi", { timeout: 100 }).catch((error) => error.message);
export const tools = { told: () => told };`);
  const XDG_CACHE_HOME = temporaryFolder();
  const host = await hostFor(folder, { env: { XDG_CACHE_HOME } });
  expect(await host.call("told")).toBe("cannot reach the user: it was not delivered within 0.1 s");
  expect(readdirSync(XDG_CACHE_HOME)).toEqual(["golem-agent-sdk"]);
  expect(existsSync(join(folder, "node_modules"))).toBe(false);
});

test("start hides a secret that an error of the compiler quotes", async () => {
  const secret = "k3y-0123456789abcdef";
  const cwd = extension(`import "./${secret}.js";\nexport const tools = { one: () => 1 };`);
  const { printed } = background(["start"], { cwd, env: { ...envFor(await hostFor()), API_KEY: secret } });
  await eventually(() => expect(printed()).toContain("Starting it again"));
  expect(printed()).toContain("[secret]");
  expect(printed()).not.toContain(secret);
});
