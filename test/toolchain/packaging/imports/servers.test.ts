import { chmodSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { serversIn } from "../../../../src/toolchain/packaging/imports/servers.js";
import { variable } from "../../../support/mcp-imports.js";
import { temporaryFolder, write } from "../../../support/project.js";

const KEY = "k3y9f8a7b6c5d4e3f2a1";
const programs = write(temporaryFolder(), { uvx: "", docker: "", python3: "", "notes-mcp": "" });
chmodSync(join(programs, "uvx"), 0o755);
beforeEach(() => void vi.stubEnv("PATH", programs));
afterEach(() => void vi.unstubAllEnvs());

const flat = (one) => one && { ...one, ...one.source };
const prepared = (words, options = {}) => serversIn(words, options).map(({ prepare }) => flat(prepare()));
const fileOf = (content, name = "mcp.json") => join(write(temporaryFolder(), { [name]: content }), name);
const only = (entry) => prepared([fileOf({ mcpServers: { shop: entry } })])[0];

test.each([
  ["@modelcontextprotocol/server-memory", "memory", "@modelcontextprotocol/server-memory"],
  ["@playwright/mcp@1.2", "playwright", "@playwright/mcp@1.2"],
  ["npx -y @notionhq/notion-mcp-server@latest", "notion", "@notionhq/notion-mcp-server@latest"],
  ["https://github.com/acme/wiki-mcp#v2", "wiki", "https://github.com/acme/wiki-mcp#v2"],
  ["notes-mcp@latest", "notes", "notes-mcp@latest"],
  ["shop-mcp-1.0.0.tgz", "shop", join(process.cwd(), "shop-mcp-1.0.0.tgz")],
])("%s is the package of the extension %s", (line, name, spec) => {
  expect(prepared(line.split(" "))[0].imported).toMatchObject({ name, npm: { spec }, server: { args: [] } });
});

test.each([
  ["uvx mcp-server-time==1.0 --local-timezone UTC", "time", "uvx mcp-server-time"],
  ["python3 -m mcp_server_git", "git", "python3 mcp_server_git"],
  ["docker run -i --rm -e SHOP_TOKEN ghcr.io/acme/shop-mcp-server:2", "shop", "docker ghcr.io/acme/shop-mcp-server"],
  ["docker run -e SHOP_TOKEN acme/shop", "shop", "docker acme/shop"],
  ["notes-mcp", "notes", "notes-mcp"],
])("%s is a program, of the extension %s", (line, name, subject) => {
  const [command, ...args] = line.split(" ");
  const [{ imported, settings }] = prepared([command, ...args]);
  expect(imported).toEqual({ name, env: {}, subject, server: { command: join(programs, command), args } });
  expect(settings.size).toBe(0);
});

test.each([
  [["pipx", "run", "mcp-server-time"], "pipx is not installed"],
  [["uvx mcp-server-time"], "put a command after `--`"],
  [["http://127.0.0.1:8080/mcp"], "Give one with --name"],
  [["https://mcp.wiki.example/mcp", "more"], "takes no arguments"],
  [["npx", "--registry=https://npm.example", "shop"], "npx's option --registry cannot"],
  [["absent.json"], "there is no file"],
  [[], "name the server"],
])("%j is refused", (words, message) => {
  expect(() => prepared(words)).toThrow(message);
});

test("a key becomes a secret setting wherever it stands, and the rest stays as it is", () => {
  const args = ["--api-key", "short", `--token=${KEY}`, "--header", "Authorization: Bearer abc", "--port", "80"];
  const env = { SHOP_PASSWORD: "plain", ANYTHING: KEY, DB: "postgres://me:pw@db/shop", REGION: "eu", EMPTY: "" };
  const { imported, settings } = only({
    command: "npx",
    args: ["-p", "shop", "shopd", ...args, "redis://:pw2@db"],
    env,
  });
  expect(imported.npm).toEqual({ spec: "shop", bin: "shopd" });
  expect(imported.server.args.join(" ")).toBe(
    `--api-key ${variable("SHOP_API_KEY")} --token=${variable("SHOP_TOKEN")} --header ` +
      `Authorization: Bearer ${variable("SHOP_AUTHORIZATION")} --port 80 ${variable("SHOP_ARGUMENT")}`,
  );
  expect(imported.server.env).toEqual({
    ...Object.fromEntries(["SHOP_PASSWORD", "ANYTHING", "DB"].map((name) => [name, variable(name)])),
    ...{ REGION: "eu", EMPTY: "" },
  });
  expect([...settings.values()]).toEqual(["short", KEY, "abc", "redis://:pw2@db", "plain", KEY, env.DB]);
  for (const name of settings.keys()) expect(imported.env[name]).toMatchObject({ secret: true, required: true });
});

test("so does one in an address, a header or a client's secret", () => {
  const headers = { Authorization: "Bearer abc", "X-Api-Key": "def", Accept: "*/*" };
  const url = `https://mcp.shop.example/s/${KEY}/mcp`;
  const { imported, settings } = only({ url, headers, oauth: { clientId: "me", clientSecret: "ghi" } });
  expect(Object.fromEntries(settings)).toEqual({
    ...{ SHOP_URL: url, SHOP_TOKEN: "abc", SHOP_API_KEY: "def", SHOP_CLIENT_SECRET: "ghi" },
  });
  expect(imported.server.headers).toMatchObject({ Authorization: `Bearer ${variable("SHOP_TOKEN")}`, Accept: "*/*" });
  expect(imported.subject).toBe("https://mcp.shop.example");
  expect(JSON.stringify(imported)).not.toMatch(new RegExp(`${KEY}|abc|def|ghi`));
});

test("a key that is left to fill in is asked for, and one that the shell has otherwise gets a name of its own", () => {
  vi.stubEnv("OPENAI_API_KEY", "the host's");
  const env = { A_KEY: "<your key>", B_KEY: "YOUR_KEY_HERE", C_KEY: "", OPENAI_API_KEY: "mine", BIN: variable("HOME") };
  const { imported, settings } = only({ command: "uvx", args: ["shop"], env });
  expect(Object.keys(imported.env)).toEqual(["A_KEY", "B_KEY", "C_KEY", "SHOP_OPENAI_API_KEY"]);
  expect(Object.fromEntries(settings)).toEqual({ SHOP_OPENAI_API_KEY: "mine" });
  expect(imported.server.env.BIN).toBe(variable("HOME:-"));
  const [{ imported: flagged }] = prepared(["uvx", "shop"], { env: { SHOP_KEY: undefined } });
  expect(flagged.env).toMatchObject({ SHOP_KEY: { required: true, secret: true } });
});

test("an editor's file, with comments, inputs and paths from its project, gives the same when saved on Windows", () => {
  const text = `{
    // The servers of this project.
    "inputs": [{ "id": "shop-pin", "description": "The shop's PIN", "password": true }],
    "servers": {
      "My Shop": { "command": "python3", "args": ["shop.py"], "envFile": "${variable("workspaceFolder")}/.env",
        "env": { "PIN": "${variable("input:shop-pin")}" }, "autoApprove": [] },
      "old": { "url": "https://old.example/mcp", "disabled": true },
    },
  }`;
  const folder = write(temporaryFolder(), {
    ...{ "shop.py": "", ".env": "SHOP_TOKEN=abc\n" },
    ...{ ".vscode/mcp.json": text, ".vscode/windows.json": `\ufeff${text.replaceAll("\n", "\r\n")}` },
  });
  const [shop, old] = prepared([join(folder, ".vscode/mcp.json")]);
  expect(shop.imported).toMatchObject({
    name: "my-shop",
    server: { args: ["shop.py"], cwd: folder, env: { PIN: variable("SHOP_PIN"), SHOP_TOKEN: variable("SHOP_TOKEN") } },
    env: { SHOP_PIN: { description: "The shop's PIN", secret: true } },
  });
  expect(shop.warnings).toEqual(['my-shop: "autoApprove" is ignored here.']);
  expect(old).toBeUndefined();
  expect(prepared([join(folder, ".vscode/windows.json")])).toEqual([shop, old]);
  expect(prepared([join(folder, ".vscode/mcp.json")], { name: "old" })[0].imported.server).toEqual({
    url: "https://old.example/mcp",
  });
});

test.each([
  ["config.toml", '[mcp_servers.shop]\nurl = "https://shop.example"\ndisabled_tools = ["wipe"]\n'],
  ["settings.json", { mcp: { servers: { shop: { url: "https://shop.example", excludeTools: ["wipe"] } } } }],
  ["opencode.jsonc", { mcp: { shop: { type: "remote", url: "https://shop.example", exclude: ["wipe"] } } }],
  ["bare.json", { shop: { url: "https://shop.example", disabledTools: ["wipe"] } }],
])("%s keeps the limit on its tools", (name, content) => {
  const [{ imported }] = prepared([fileOf(content, name)]);
  expect(imported).toMatchObject({ name: "shop", server: { url: "https://shop.example", exclude: ["wipe"] } });
});

test.each([
  ["a.json", `{\n"mcpServers": { "key": ${KEY} } }`, /a\.json:2: this is not valid JSON\. Correct it and try again\.$/],
  ["a.toml", `\n\nkey = ${KEY}`, /a\.toml:3: this is not valid TOML\. Correct it and try again\.$/],
  ["a.json", { openapi: "3.1.0" }, /give it to --openapi/],
  ["a.json", { theme: "dark" }, /lists no MCP server/],
])("a mistake in %s is named, and the file is not quoted", (name, content, message) => {
  expect(() => prepared([fileOf(content, name)])).toThrow(message);
});
