import { describe, expect, test } from "vitest";
import { SetupError } from "../../dist/internal.js";
import { fakeHost } from "../support/fake-host.js";
import { backgroundHere } from "../support/in-process.js";
import { extension } from "../support/project.js";

const SOURCE = `export const tools = [function ping() { return "pong"; }];
export const others = { other: () => process.env.REGION };
export class Echo { chat() { return { content: "hi" }; } }
export class Quiet { run() {} }
export class Empty {}
export const instance = new Echo();
export const number = 5;`;

// A `SetupError` is printed as its message alone, and ends a launch with status 1.
describe("a mistake ends the start before anything registers, with the place and the fix and no stack", () => {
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
    [
      "a channel with no run",
      { golem: { channel: component("Empty") } },
      /index\.ts:Empty is no channel: give it a run\(client, stop\) method/,
    ],
    ["a missing setting", { golem: { env: { API_KEY: setting } } }, /API_KEY {2}The service's key/],
    ["broken JSON", { files: { "package.json": '{"name": "a",}' } }, /package\.json is not valid JSON/],
    ["UTF-16", { files: { "package.json": Buffer.from("\ufeff{}", "utf16le") } }, /Save it as UTF-8/],
    ["no golem section", { files: { "package.json": { name: "a" } } }, /no "golem" section.*\n.*golem new/],
    ["a syntax error", { files: { "index.ts": "\nexport const tools = [;" } }, /index\.ts:2/],
  ])("%s", async (_mistake, options, message) => {
    const host = await fakeHost();
    const start = async () => backgroundHere(host, extension(SOURCE, options)).started;
    const error = await start().catch((thrown) => thrown);
    expect(error).toBeInstanceOf(SetupError);
    expect(error.message).toMatch(message);
    expect(error.message).not.toMatch(/^\s+at /m);
    expect(host.registered).toEqual([]);
  });
});
