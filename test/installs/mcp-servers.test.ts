import { expect, test } from "vitest";
import { arrival, onlyServers, script, variable } from "../support/mcp-imports.js";
import { login, oauthService } from "../support/oauth-service.js";
import { serve } from "../support/packaging/host-launch.js";
import { mirrorForFile, succeeds, userOf } from "../support/packaging/user.js";
import { temporaryFolder } from "../support/project.js";
import { eventually } from "../support/running.js";

const mirror = await mirrorForFile();

test("check fails for a broken handshake, and only warns of what a user's machine may have", async () => {
  const user = userOf(mirror);
  const folder = onlyServers({
    refuses: script("plain-server.js", ["refuses"]),
    silent: script("plain-server.js", ["silent"]),
    keyless: script("plain-server.js", ["refuses", variable("SHOP_KEY")]),
    absent: { command: "no-such-server" },
    wiki: { url: (await oauthService()).url },
  });
  const { exitCode, stderr } = await user.golem(["check", folder]);
  const findings = [...stderr.matchAll(/^(error|warning): MCP server "(\w+)"/gm)].map(([, level, name]) => [
    name,
    level,
  ]);
  expect(Object.fromEntries(findings), stderr).toEqual({
    ...{ refuses: "error", silent: "error" },
    ...{ keyless: "warning", absent: "warning", wiki: "warning" },
  });
  expect(stderr).toContain("run: golem login wiki\n");
  expect(exitCode).toBe(1);
}, 180_000);

test("an installed extension names a login that works from anywhere, even for a URL that only the host has", async () => {
  const user = userOf(mirror);
  const service = await oauthService();
  const folder = onlyServers({ wiki: { url: variable("WIKI") } });
  const { stderr } = await succeeds(user.golem(["install", folder], user.home, { WIKI: service.url }));
  expect(stderr).toContain("golem login wiki --extension bridge");

  const { host } = await serve(user.extensions, { env: { WIKI: service.url, HOME: user.home } });
  const logs = async () => (await user.golem(["logs", "bridge"])).stdout;
  await eventually(async () => expect(await logs()).toContain("Run: golem login wiki --extension bridge"));
  await login(["wiki", "--extension", "bridge"], { cwd: temporaryFolder(), env: { HOME: user.home } });
  await arrival(host, "wiki_read");
  service.access.clear();
  expect(await host.callAsModel("wiki_read")).toBe("read");
}, 180_000);
