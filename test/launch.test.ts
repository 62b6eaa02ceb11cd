import { describe, expect, test } from "vitest";
import { fakeHost } from "./support/fake-host.js";
import { extension, golem, temporaryFolder, write } from "./support/project.js";
import { background, eventually, hostFor, launch } from "./support/running.js";

const SOURCE = `export const tools = [function ping() { return "pong"; }];
export const others = { other: () => process.env.REGION };
export class Echo { chat() { return { content: "hi" }; } }
export class Quiet { run() {} }
export class Empty {}
export const instance = new Echo();
export const number = 5;`;

test("flags work in any combination, with no package.json", async () => {
  const host = await hostFor();
  const args = ["--tools", "mod:tools", "--name", "pkg", "--provider", "echo=./mod:Echo", "--channel=q=mod.ts:Quiet"];
  const { registration } = await launch(host, write(temporaryFolder(), { "mod.ts": SOURCE }), { args });
  expect(registration).toMatchObject({
    name: "pkg",
    tools: [{ name: "ping" }],
    providers: [{ id: "echo", chat: true }],
    channels: [{ id: "q" }],
  });
  expect((await host.send("ping")).reply).toBe("pong");
});

test("a flag overrides the manifest, the name is made fit, and a setting's default applies", async () => {
  const host = await hostFor();
  const env = { REGION: { description: "Where.", default: "north" } };
  const folder = extension(SOURCE, { name: "@acme/golem-weather", golem: { env } });
  const { registration } = await launch(host, folder, { args: ["--tools", "index:others"] });
  expect(registration).toMatchObject({ name: "acme-golem-weather", tools: [{ name: "other" }] });
  expect(await host.call("other")).toBe("north");
});

describe("a mistake exits before anything registers, with the place and the fix and no stack", () => {
  const component = (name) => ({ id: "x", entrypoint: `./index.ts:${name}` });
  const setting = { description: "The service's key.", required: true };
  test.each([
    ["a misspelt key", { golem: { permisions: {} } }, /package\.json: golem: .*"permisions".*"permissions"/],
    ["a misspelt mode", { golem: { permissions: { mode: "readonly" } } }, /golem\.permissions\.mode.*"read-only"/],
    ["a wrong type", { golem: { uses: "greet" } }, /golem\.uses must be a list/],
    ["a bad entrypoint", { golem: { tools: "a:b:c" } }, /golem\.tools must be "module:export"/],
    ["a missing file", { golem: { tools: "./indx.ts:tools" } }, /indx\.ts/],
    ["a missing export", { golem: { tools: "./index.ts:tool" } }, /no export "tool".*"tools"/],
    ["no tool", { golem: { tools: "./index.ts:number" } }, /is 5, not a tool/],
    ["a provider with no method", { golem: { provider: component("Empty") } }, /give it a chat/],
    ["an instance", { golem: { provider: component("instance") } }, /is not a class/],
    ["a channel with no run", { golem: { channel: component("Empty") } }, /give it a run/],
    ["a missing setting", { golem: { env: { API_KEY: setting } } }, /API_KEY {2}The service's key/],
    ["broken JSON", { files: { "package.json": '{"name": "a",}' } }, /package\.json is not valid JSON/],
    ["UTF-16", { files: { "package.json": Buffer.from("\ufeff{}", "utf16le") } }, /Save it as UTF-8/],
    ["no golem section", { files: { "package.json": { name: "a" } } }, /no "golem" section.*\n.*golem new/],
    ["a syntax error", { files: { "index.ts": "\nexport const tools = [;" } }, /index\.ts:2/],
    ["a throw on import", { files: { "index.ts": '\n\nthrow new Error("no disk");' } }, /index\.ts:3.*no disk/],
  ])("%s", async (_mistake, options, message) => {
    const host = await fakeHost();
    const { exitCode, stderr } = await golem([], { cwd: extension(SOURCE, options), env: host.env });
    expect(stderr).toMatch(message);
    expect(stderr).not.toMatch(/^\s+at /m);
    expect([exitCode, host.registered]).toEqual([1, []]);
  });
});

test("an uncaught error ends the process, and shows no secret", async () => {
  const source = `export const tools = { ping: () => 1 };
setTimeout(() => { throw new Error(\`bad \${process.env.API_KEY} \${process.env.GOLEM_TOKEN}\`); });`;
  const cwd = extension(source, { golem: { env: { API_KEY: { description: "Key.", secret: true } } } });
  const { child, printed } = background([], { cwd, env: { ...(await fakeHost()).env, API_KEY: "hunter2!" } });
  expect((await child).exitCode).toBe(1);
  await eventually(() => expect(printed()).toContain("bad [secret] [secret]"));
});
