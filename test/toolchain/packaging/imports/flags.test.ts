import { expect, test } from "vitest";
import { fails, offlineUser, tarballOf } from "../../../support/packaging/user.js";
import { temporaryFolder, write } from "../../../support/project.js";

const user = offlineUser();
const server = { name: "shop", version: "1.0.0", bin: "cli.js", dependencies: { "@modelcontextprotocol/sdk": "1" } };
write(user.home, {
  "claude.json": { mcpServers: {} },
  "shop.yaml": "openapi: 3.1.0\n",
  "shop/package.json": server,
  "library/package.json": { name: "library", version: "1.0.0" },
});

test.each([
  ["claude.json", "golem install --mcp claude.json"],
  ["shop.yaml", "golem install --openapi shop.yaml"],
  ["./shop", "golem install --mcp ./shop"],
  ["http://127.0.0.1:9/mcp", "golem install --mcp http://127.0.0.1:9/mcp"],
  ["http://127.0.0.1:9/v3/api-docs?key=abc", "golem install --openapi http://127.0.0.1:9/v3/api-docs"],
])("plain install of %s names the flag", async (spec, command) => {
  expect((await fails(user.golemHere(["install", spec]))).split("run: ").slice(1)).toEqual([command]);
});

test("a package with no program is sent to neither flag, and --mcp refuses it", async () => {
  expect(await fails(user.golemHere(["install", "./library"]))).not.toContain("--mcp");
  const tarball = await tarballOf(write(temporaryFolder(), { "package.json": { name: "library", version: "1.0.0" } }));
  expect(await fails(user.golemHere(["install", "--mcp", tarball]))).toContain("library has no program to run");
});

test.each([
  [["shop", "--openapi", "a.json"], "give a package or --openapi, and not both."],
  [["--mcp", "shop", "--template", "tools"], "give --template or --mcp, and not both."],
  [["uvx", "mcp-server-time"], "golem install --mcp -- <command>"],
  [["shop", "--name", "other"], "--name goes with --template or --mcp or --openapi."],
  [["--mcp", "shop", "--base-url", "http://127.0.0.1:9"], "--base-url goes with --openapi."],
])("install %j is a mistake of usage", async (args, message) => {
  expect(await fails(user.golemHere(["install", ...args]), 2)).toContain(message);
});
