import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { chatExtension, chatService } from "../support/chat-service.js";
import { documentOf, startApi } from "../support/openapi.js";
import { greeting, serve } from "../support/packaging/host-launch.js";
import { SDK, sdkTarball } from "../support/packaging/sdk.js";
import {
  builtWithDependencies,
  editPackageJson,
  fails,
  GREET,
  mirrorForFile,
  project,
  statusOf,
  succeeds,
  tarballOf,
  userOf,
} from "../support/packaging/user.js";
import { ROOT, temporaryFolder, write } from "../support/project.js";
import { eventually } from "../support/running.js";

const mirror = await mirrorForFile();
mirror.add(await sdkTarball());

const TOOLCHAIN = ["typescript", "esbuild", "commander", "tar", "@modelcontextprotocol/server"];
const MCP = "@modelcontextprotocol/client";

/** Which of these packages the user's one extension has. */
function installedAmong(user, names) {
  const [folder] = user.entries().map((name) => join(user.extensions, name));
  const release = readdirSync(folder).find((name) => name.startsWith("release-"));
  return names.filter((name) => existsSync(join(folder, release, "node_modules", name)));
}

async function installed({ dependencies, isBuilt = true, ...options }) {
  const user = userOf(mirror);
  const settings = { ...options, dependencies: { [SDK.name]: SDK.version, ...dependencies } };
  const folder = isBuilt
    ? await builtWithDependencies(settings)
    : editPackageJson(project(settings), { files: ["src"] });
  await succeeds(user.golem(["install", folder]));
  return user;
}

test("install --template tools is ready with no project, in at most 10 MB, with no toolchain and no MCP", async () => {
  const user = userOf(mirror);
  await succeeds(user.golem(["install", "--template", "tools"]));
  expect(readdirSync(user.home)).toEqual([".golem"]);
  expect(installedAmong(user, [...TOOLCHAIN, MCP, "marked", "minisearch", "yaml", "zod", "vitest", SDK.name])).toEqual([
    SDK.name,
  ]);
  const ofPlugin = ["@jridgewell/sourcemap-codec", `${SDK.name}/dist/vitest.js`, `${SDK.name}/dist/vitest-setup.js`];
  expect(installedAmong(user, ofPlugin)).toEqual([]);
  expect((await statusOf(user)).extensions[0].bytes).toBeLessThanOrEqual(10e6);
  const ofInspector = (folder) =>
    readdirSync(folder, { recursive: true }).filter(
      (file) => /(^|\/)(inspector|reporter)\b[^/]*$/.test(file) && !file.startsWith("types/"),
    );
  expect(ofInspector(join(ROOT, "dist"))).toHaveLength(3);
  expect(ofInspector(user.extensions)).toEqual([]);
  const { host } = await serve(user.extensions);
  expect((await host.send("convert value=100 from=c to=f")).reply).toBe("212 f");
});

test("all that any extension loads on first use works, in a package that was compiled as it was installed", async () => {
  const user = await installed({
    isBuilt: false,
    golem: { uses: ["*"] },
    source: `import { Client, program, remoteTool, tool } from "golem-agent-sdk";
${GREET.replace("export const tools = [greet];", "")}
export const tools = {
  greet,
  echo: program({ command: "echo", args: (text: string) => [text] }),
  code: tool({
    input: { type: "object", properties: { id: { type: "string", pattern: "^(a+)+$" }, mail: { type: "string", format: "email" } } },
    run: () => "valid",
  }),
  remote: () => remoteTool("greet").call({ name: "Bob" }),
  turn: () => new Client(process.env.GOLEM_URL, process.env.GOLEM_TOKEN).send("other", "test", "greet name=Eve"),
};`,
  });
  expect(installedAmong(user, [...TOOLCHAIN, MCP])).toEqual([]);
  const { host } = await serve(user.extensions);
  expect(await host.call("echo", { text: "hi" })).toMatchObject({ stdout: "hi\n" });
  expect(await host.callAsModel("code", { id: "aa", mail: "a@b.example" })).toBe("valid");
  expect(await host.callAsModel("code", { id: `${"a".repeat(5000)}b` })).toMatch(/^error: .*\(matching /s);
  expect(await host.callAsModel("code", { mail: "none" })).toMatch(/^error: .*email/s);
  expect(await host.callAsModel("greet", { nmae: "Ada" })).toContain('Did you mean "name"?');
  expect(await host.call("remote")).toBe("Hello, Bob");
  expect(await host.callAsModel("turn")).toContain("Hello, Eve");
});

test("the author's own dependencies stay, typescript too, with the converters for their schemas", async () => {
  const user = await installed({
    dependencies: { typescript: SDK.dependencies.typescript, valibot: "*", zod: SDK.dependencies.zod },
    source: `import { type Tools, tool } from "golem-agent-sdk";
import * as v from "valibot";
import * as mini from "zod/mini";
import { z } from "zod/v3";
export const tools: Tools = {
  version: async () => (await import("typescript")).default.version,
  valibot: tool({ input: v.object({ a: v.string() }), run: () => 1 }),
  mini: tool({ input: mini.object({ b: mini.string() }), run: () => 1 }),
  three: tool({ input: z.object({ c: z.string() }), run: () => 1 }),
};`,
  });
  expect(installedAmong(user, [...TOOLCHAIN, MCP])).toEqual(["typescript"]);
  const { host } = await serve(user.extensions);
  expect(await host.call("version")).toMatch(/^\d+\.\d+\.\d+$/);
  expect(host.registrations()[0].tools.map(({ parameters }) => parameters.required ?? [])).toEqual([
    [],
    ["a"],
    ["b"],
    ["c"],
  ]);
});

test("for a built extension the compiler is never fetched, and a package that it forgot to declare is", async () => {
  mirror.requests.length = 0;
  const source = `import semver from "semver";\nexport const tools = { major: (version: string) => semver.major(version) };`;
  const user = await installed({ source });
  expect(
    mirror.requests.filter((request) => /typescript|esbuild|commander|modelcontextprotocol/.test(request)),
  ).toEqual([]);
  expect(await (await serve(user.extensions)).host.call("major", { version: "3.1.4" })).toBe(3);
});

test("the toolchain is installed after all when a dependency turns out to use it", async () => {
  const kit = { name: "test-kit", version: "1.0.0", type: "module", peerDependencies: { [SDK.name]: "*" } };
  const files = { "package.json": kit, "index.js": 'export { startHost } from "golem-agent-sdk/testing";' };
  mirror.add(await tarballOf(write(temporaryFolder(), files)));
  const user = await installed({ dependencies: { "test-kit": "1.0.0" } });
  expect(installedAmong(user, TOOLCHAIN)).toEqual(TOOLCHAIN);
  expect(await greeting(user)).toBe("Hello, Ada");
});

test("an entrypoint in another package is found, and that package is compiled as it is installed", async () => {
  const kit = { name: "kit", version: "1.0.0", type: "module", exports: { import: "./index.ts" } };
  mirror.add(await tarballOf(write(temporaryFolder(), { "package.json": kit, "index.ts": GREET })));
  const user = await installed({
    isBuilt: false,
    source: "",
    golem: { tools: "kit:tools" },
    dependencies: { kit: "1.0.0" },
  });
  expect(installedAmong(user, TOOLCHAIN)).toEqual([]);
  expect(await greeting(user)).toBe("Hello, Ada");
});

test("the MCP client stays for mcp() in code, and esbuild for a module that is named at run time", async () => {
  const server = join(ROOT, "node_modules/@modelcontextprotocol/server-filesystem/dist/index.js");
  const notes = write(temporaryFolder(), { "today.txt": "Water the plants.", "plugin.ts": "export const n: 7 = 7;" });
  const files = { command: process.execPath, args: [server, notes], include: ["read_text_file"] };
  const user = await installed({
    source: `import { mcp } from "golem-agent-sdk";
export const plugin = async (path: string): Promise<number> => (await import(path)).n;
export const tools = [plugin, mcp({ files: ${JSON.stringify(files)} })];`,
  });
  expect(installedAmong(user, [...TOOLCHAIN, MCP])).toEqual(["esbuild", MCP]);
  const { host } = await serve(user.extensions);
  expect(await host.call("plugin", { path: join(notes, "plugin.ts") })).toBe(7);
  const read = () => host.callAsModel("files_read_text_file", { path: join(notes, "today.txt") });
  await eventually(async () => expect(await read()).toBe("Water the plants."));
});

test.each([
  ["package.json", [], (apis) => ({ source: "", golem: { tools: undefined, openapi: apis } })],
  [
    "code",
    ["yaml"],
    (apis) => ({
      source: `import { openapi } from "golem-agent-sdk";\nexport const tools = openapi(${JSON.stringify(apis)});`,
    }),
  ],
])(
  "an API in %s is read as it is installed, and then starts, searches and saves with no network",
  async (_place, kept, optionsFor) => {
    const docs = await startApi({ "/api.json": [200, {}, JSON.stringify(documentOf({ getLogo: ["get", "/logo"] }))] });
    const api = await startApi({ "/logo": [200, { "content-type": "image/gif" }, "GIF89a"] });
    onTestFinished(api.close);
    const user = await installed({
      isBuilt: false,
      ...optionsFor({ shop: { spec: `${docs.url}/api.json`, baseUrl: api.url, search: true } }),
    });
    docs.close();
    expect(installedAmong(user, [...TOOLCHAIN, MCP, "yaml"])).toEqual(kept);
    const { host } = await serve(user.extensions);
    expect(await host.call("shop_search", { query: "logo" })).toMatchObject([{ name: "shop_getLogo" }]);
    expect(await host.callAsModel("shop_call", { name: "shop_getLogo" })).toContain(
      `saved as ${user.stateOf("greeter")}/results/`,
    );
  },
);

test("a tool set with a search keeps its index", async () => {
  const user = await installed({
    source: `import { toolset } from "golem-agent-sdk";\n${GREET.replace("[greet]", 'toolset([greet], { search: "all" })')}`,
  });
  const { host } = await serve(user.extensions);
  expect(await host.call("all_search", { query: "greeting" })).toMatchObject([{ name: "greet" }]);
});

test("a chat channel keeps the Markdown parser, and splits a long reply with it", async () => {
  const service = await chatService();
  const user = await installed({
    source: readFileSync(join(chatExtension(service, { members: "maxLength = 20;" }), "index.ts"), "utf8"),
    golem: { tools: undefined, channel: { id: "chat", entrypoint: "./src/index.ts:Chat" } },
  });
  expect(installedAmong(user, [...TOOLCHAIN, MCP, "marked"])).toEqual(["marked"]);
  const { host } = await serve(user.extensions);
  host.script("The first part.\n\nThe second part.");
  service.write("Hello");
  await eventually(() => expect(service.texts()).toEqual(["The first part.", "The second part."]));
});

test("a package with no build that cannot be compiled is not installed, and is told to build", async () => {
  const user = userOf(mirror);
  const folder = write(temporaryFolder(), {
    "package.json": { name: "loose", version: "1.0.0", golem: { tools: "mod:tools" }, devDependencies: { kit: "*" } },
    "mod.ts": 'export { tools } from "kit";',
  });
  expect(await fails(user.golem(["install", folder, "--no-trial"]))).toMatch(
    /was not installed.*mod\.ts:1.*without its devDependencies.*"prepack": "golem build"/s,
  );
  expect(user.entries()).toEqual([]);
});
