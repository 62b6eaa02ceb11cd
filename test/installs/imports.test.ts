import { readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { browse, identityProvider } from "../support/identity.js";
import { arrival, listen, script } from "../support/mcp-imports.js";
import { startLogin } from "../support/oauth-service.js";
import { documentOf, JSON_TYPE, startApi } from "../support/openapi.js";
import { serve, startAsHost } from "../support/packaging/host-launch.js";
import { startMirror } from "../support/packaging/mirror.js";
import { golemAtTerminal, hasTerminal } from "../support/packaging/terminal.js";
import {
  fails,
  isSettled,
  mirrorForFile,
  snapshot,
  statusOf,
  succeeds,
  tarballOf,
  userOf,
} from "../support/packaging/user.js";
import { temporaryFolder, write } from "../support/project.js";
import { eventually, hostFor } from "../support/running.js";

const mirror = await mirrorForFile();
const KEY = "k3y9f8a7b6c5d4e3f2a1";

test("a server from npm is pinned, starts with no registry, and takes a path from where the command ran", async () => {
  const user = userOf(mirror);
  write(user.home, { "notes/today.txt": "Buy stamps." });
  const { stderr } = await succeeds(
    user.golem(["install", "--mcp", "@modelcontextprotocol/server-filesystem", "--", "./notes"]),
  );
  expect(stderr).toMatch(/filesystem_write_file.*approval/);
  expect(stderr).toMatch(/about [\d,]+ tokens/);

  expect((await succeeds(user.golem(["upgrade", "--check"]))).stdout).toContain("is up to date");

  mirror.requests.length = 0;
  const { host } = await serve(user.extensions, { env: { PATH: "/nowhere" } });
  await arrival(host, "filesystem_read_text_file");
  const path = join(user.home, "notes/today.txt");
  expect(await host.callAsModel("filesystem_read_text_file", { path })).toBe("Buy stamps.");
  expect(mirror.requests).toEqual([]);
});

/** A package whose program runs `first`, and then serves. */
function shopServer(version, first = "") {
  const [server] = script("plain-server.js").args;
  const program = `#!/usr/bin/env node\nimport fs from "node:fs";\n${first}\n${readFileSync(server, "utf8")}`;
  const packageJson = { name: "shop-mcp", version, type: "module", bin: "main.js" };
  return tarballOf(write(temporaryFolder(), { "package.json": packageJson, "main.js": program }));
}

test("a server is upgraded only if it starts: with its stored key in the trial, and with its data under the host", async () => {
  const [user, own] = [userOf(mirror), await startMirror()];
  onTestFinished(() => own.close());
  const needsKey = `if (process.env.SHOP_KEY !== "${KEY}") throw new Error("wrong key");`;
  const keeps = (file) => `fs.writeFileSync(new URL("${file}", import.meta.url), "");`;
  own.add(await shopServer("1.0.0", needsKey + keeps("orders.json")));
  // Only the .npmrc of a folder further up knows the registry.
  const project = write(temporaryFolder(), { "package.json": {}, ".npmrc": `registry=${own.url}`, "inner/file": "" });
  write(user.home, { ".npmrc": `registry=${mirror.url}` });
  delete user.env.npm_config_registry;
  await succeeds(user.golem(["install", "--mcp", "shop-mcp@<5", "--env", `SHOP_KEY=${KEY}`], join(project, "inner")));
  const { host, kill } = await serve(user.extensions);
  await arrival(host, "shop_env");
  await kill();
  const version = async () => (await statusOf(user)).extensions[0].version;

  own.add(await shopServer("2.0.0", 'throw new Error("broken at once");'));
  expect(await user.golem(["upgrade"])).toMatchObject({
    exitCode: 1,
    stdout: expect.stringContaining("broken at once"),
  });

  own.add(
    await shopServer("3.0.0", `${needsKey} if (fs.existsSync(new URL("orders.json", import.meta.url))) throw 1;`),
  );
  await succeeds(user.golem(["upgrade"]));
  await (await startAsHost(user.extensions, await hostFor())).closed;
  await (await serve(user.extensions)).kill();
  expect(await version()).toBe("1.0.0");

  const isSlow = `if (process.env.HOME === "${user.home}") await new Promise(() => process.stdin.resume());`;
  own.add(await shopServer("4.0.0", `fs.rmSync(new URL("orders.json", import.meta.url), { force: true }); ${isSlow}`));
  own.add(await shopServer("5.0.0"));
  expect((await succeeds(user.golem(["upgrade"]))).stdout).toMatch(
    /leaves out 5.0.0.*--mcp shop-mcp@latest --name shop/,
  );
  const running = await serve(user.extensions);
  await eventually(() => expect(isSettled(user, "shop")).toBe(true));
  await running.kill();
  expect(await version()).toBe("4.0.0");
  expect((await succeeds(user.golem(["rollback", "shop"]))).stderr).toContain("renamed or deleted orders.json");
});

test.runIf(hasTerminal)("a key that is typed is tried, and stays with the server that it was given for", async () => {
  const user = userOf(mirror);
  const program = `if (process.env.SHOP_KEY !== "${KEY}") throw new Error("wrong key");
await import(${JSON.stringify(script("plain-server.js").args[0])});`;
  write(user.home, { "acme/shop.mjs": program, "other/shop.mjs": program });
  const install = (folder) => ["install", "--mcp", `${folder}/shop.mjs`, "--name", "shop", "--env", "SHOP_KEY"];
  const typing = (key) => golemAtTerminal(user, install("acme"), { "SHOP_KEY:": `${key}\r` });
  expect(await typing("mistyped")).toMatchObject({ exitCode: 1, shown: expect.stringContaining("wrong key") });
  expect(await typing(KEY)).toMatchObject({ exitCode: 0, shown: expect.stringContaining("shop_wipe") });
  expect(await fails(user.golem([...install("other"), "--force"]))).toContain("belong to node ~/acme/shop.mjs");
});

test("a config file gives an extension for each server that works, and its key lies only in the settings", async () => {
  const user = userOf(mirror);
  const mcpServers = {
    broken: script("plain-server.js", ["refuses"]),
    Shop: script("plain-server.js", [], { env: { SHOP_TOKEN: KEY } }),
    off: { command: "absent", disabled: true },
  };
  write(user.home, { "mcp.json": { mcpServers } });
  const { exitCode, stdout, stderr } = await user.golem(["install", "--mcp", "mcp.json", "--json"]);
  expect(exitCode).toBe(1);
  expect(stderr).not.toContain(KEY);
  expect(JSON.parse(stdout).extensions).toMatchObject([
    { name: "broken", error: expect.stringContaining("not today") },
    { name: "shop", missingSettings: [] },
  ]);
  expect(user.entries()).toEqual(["shop"]);
  const golem = join(user.home, ".golem");
  const holders = Object.entries(snapshot(golem)).flatMap(([file, text]) => (text.includes(KEY) ? [file] : []));
  expect(holders).toEqual(["extension-state/shop/settings.env"]);
  expect(statSync(join(golem, holders[0])).mode & 0o077).toBe(0);

  rmSync(join(user.home, "mcp.json"));
  const { host } = await serve(user.extensions);
  await arrival(host, "shop_env");
  expect(await host.callAsModel("shop_env", { name: "SHOP_TOKEN" })).toBe("[secret]");

  const other = [
    "install",
    "--mcp",
    `${await listen((_, response) => response.end())}/mcp`,
    "--name",
    "shop",
    "--force",
  ];
  expect(await fails(user.golem(other))).toContain("golem uninstall shop --purge");
});

test.runIf(hasTerminal)("an API's key is asked for, and an upgrade reads its document again", async () => {
  const user = userOf(mirror);
  const site = await startApi();
  onTestFinished(site.close);
  const key = { type: "apiKey", in: "header", name: "X-Key" };
  function publish(operations) {
    const more = { info: { title: "Shop API", version: "1" }, security: [{ key: [] }] };
    const document = documentOf(operations, { ...more, components: { securitySchemes: { key } } });
    site.answers["/api.json"] = [200, JSON_TYPE, JSON.stringify(document)];
  }
  publish({ list: ["get", "/orders"], old: ["get", "/old"] });
  const args = ["install", "--openapi", `${site.url}/api.json`];
  const { exitCode, shown } = await golemAtTerminal(user, args, { "SHOP_API_KEY:": `${KEY}\r` });
  expect(exitCode, shown).toBe(0);
  expect(shown).not.toContain(KEY);

  expect((await succeeds(user.golem(["upgrade"]))).stderr).not.toContain("Installed");
  publish({ list: ["get", "/orders"], wipe: ["delete", "/orders"] });
  expect((await succeeds(user.golem(["upgrade"]))).stderr).toContain("Tools added: shop_wipe\nTools removed: shop_old");
  site.requests.length = 0;
  const { host } = await serve(user.extensions);
  await host.callAsModel("shop_list");
  expect(site.requests).toMatchObject([{ url: "/orders", headers: { "x-key": KEY } }]);
});

test("an API with a sign-in names its client's settings and the login, which then works", async () => {
  const [user, identity] = [userOf(mirror), await identityProvider()];
  const id = { type: "openIdConnect", openIdConnectUrl: `${identity.issuer}/.well-known/openid-configuration` };
  const more = { security: [{ id: ["calendar"] }], components: { securitySchemes: { id } } };
  write(user.home, { "api.json": documentOf({ me: ["get", "/"] }, more) });
  const { stderr } = await succeeds(user.golem(["install", "--openapi", "api.json", "--base-url", identity.api]));
  expect(stderr).toContain("golem config sample SAMPLE_CLIENT_ID");
  expect(stderr).toContain("golem login sample --extension sample");

  rmSync(join(user.home, "api.json"));
  await succeeds(user.golem(["config", "sample", "SAMPLE_CLIENT_ID=golem"]));
  const { child, address } = await startLogin(["sample", "--extension", "sample"], { cwd: user.home, env: user.env });
  child.stdin.write(`${await browse(address)}\n`);
  await succeeds(child);
  const { host } = await serve(user.extensions);
  expect(await host.callAsModel("sample_me")).toBe("owner");
});

test("a template goes beside a Python extension of its name, which is left as it is", async () => {
  const user = userOf(mirror);
  const python =
    '[project]\nname = "golem-channel"\nversion = "1"\n[tool.golem.channel]\nid = "terminal"\nentrypoint = "a:b"\n';
  write(user.extensions, { "golem-channel/pyproject.toml": python });
  const { stderr } = await succeeds(user.golem(["install", "--template", "channel", "--no-trial"]));
  expect(stderr).toContain("each have the channel terminal");
  expect(user.entries()).toEqual(["golem-channel", "golem-channel-ts"]);
  expect(readFileSync(join(user.extensions, "golem-channel/pyproject.toml"), "utf8")).toBe(python);
});
