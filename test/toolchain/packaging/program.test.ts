import { existsSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { expect, test } from "vitest";
import { findBrokenPrograms } from "../../../dist/internal.js";
import { golemHere } from "../../support/cli-here.js";
import { connect } from "../../support/mcp-clients.js";
import { fails, succeeds } from "../../support/packaging/user.js";
import { ROOT, temporaryFolder, write } from "../../support/project.js";

const API = {
  openapi: "3.0.3",
  info: { title: "Shop", version: "1" },
  servers: [{ url: "http://127.0.0.1:9" }],
  paths: { "/stock": { get: { operationId: "stock", responses: { 200: { description: "It." } } } } },
};

/** A package with no code. */
function shop(bin, files, fields) {
  const golem = { openapi: { shop: { spec: "./api.json" } } };
  const packageJson = { name: "@acme/shop", version: "1.0.0", bin, golem, ...fields };
  return write(temporaryFolder(), { "package.json": packageJson, "api.json": API, ...files });
}

const build = (folder) => golemHere(["build", folder]);

test("the program serves its own package, through a link, from any folder, and as CommonJS", async () => {
  const folder = shop("./deep/er/run.js");
  expect((await succeeds(build(folder))).stderr).toContain("the program ./deep/er/run.js");
  mkdirSync(join(folder, "node_modules"));
  symlinkSync(ROOT, join(folder, "node_modules/golem-agent-sdk"));
  const cwd = temporaryFolder();
  symlinkSync(join(folder, "deep/er/run.js"), join(cwd, "shop"));
  const { client } = await connect({ transport: new StdioClientTransport({ command: join(cwd, "shop"), cwd }) });
  expect((await client.listTools()).tools).toMatchObject([{ name: "shop_stock" }]);
});

test("a build writes its own program anew, and never the author's", async () => {
  const folder = shop({ a: "run.js" });
  const text = () => readFileSync(join(folder, "run.js"), "utf8");
  await succeeds(build(folder));
  const written = text();
  await succeeds(build(write(folder, { "run.js": `${written}// edited` })));
  expect(text()).toBe(written);
  const own = written.replace(/\/\/ Written.*\n/, "");
  await succeeds(build(write(folder, { "run.js": own })));
  expect(text()).toBe(own);
});

test("of several programs, only the one that npx runs is written, and none outside the package", async () => {
  const folder = shop({ other: "other.js", shop: "shop.js" });
  await succeeds(build(folder));
  expect(["other.js", "shop.js"].map((file) => existsSync(join(folder, file)))).toEqual([false, true]);
  expect(await fails(build(shop("../run.js")))).toContain("outside the package");
});

test("check finds a program that is missing, cannot be run, or lacks this package", async () => {
  const folder = shop("run.js", { "plain.js": "console.log(1);" });
  await succeeds(build(folder));
  const found = (bin, dependencies) => findBrokenPrograms(folder, { bin, dependencies }).map(({ message }) => message);
  expect(found("run.js", { "golem-agent-sdk": "^0.2.0" })).toEqual([]);
  expect(found({ a: "gone.js", b: "plain.js", c: "run.js" })).toEqual([
    expect.stringContaining("gone.js, which is missing"),
    expect.stringContaining("plain.js, which must start with"),
    expect.stringContaining("run.js, which needs golem-agent-sdk"),
  ]);
});
