import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { stringify } from "yaml";
import BUILT from "../../fixtures/openapi-format-1.json";
import { apiExtension, bodyOf, documentOf, object, startApi, variable } from "../../support/openapi.js";
import { extension, golem, toolsOf, write } from "../../support/project.js";
import { dev } from "../../support/running.js";

const plain = (...ids) => documentOf(Object.fromEntries(ids.map((id, index) => [id, ["get", `/${index}`]])));

test("list gives a missing setting that holds the address an address as its stand-in, and fails on a missing document", async () => {
  const settings = { env: { SERVER: { required: true } } };
  const folder = apiExtension(plain("a"), { baseUrl: `${variable("SERVER")}/v1` }, { golem: settings });
  expect(Object.keys(await toolsOf(folder))).toEqual(["api_a"]);
  rmSync(join(folder, "api.json"));
  const { exitCode, stderr } = await golem(["list", folder]);
  expect([exitCode, stderr]).toEqual([1, expect.stringContaining("cannot read the OpenAPI document api.json")]);
  expect(stderr).not.toMatch(/^\s+at /m);
});

test("call keeps the digits of a number, in --args and in a word", async () => {
  const api = await startApi();
  onTestFinished(api.close);
  const requestBody = bodyOf("application/json", object({ a: { type: "number" }, b: { type: "number" } }));
  const folder = apiExtension(documentOf({ pay: ["post", "/", { requestBody }] }), { baseUrl: api.url, search: true });
  await golem(["call", "--dir", folder, "api_call", "--args", '{"name":"api_pay","arguments":{"a":1e400}}']);
  await golem(["call", "--dir", folder, "api_pay", "--args", '{"a":1e400}', "b=12345678901234567.89"]);
  expect(api.requests).toMatchObject([{ body: '{"a":1e400}' }, { body: '{"a":1e400,"b":12345678901234567.89}' }]);
});

test("call prints only the body on standard output", async () => {
  const api = await startApi({ "/0": [200, { "content-type": "application/json", "x-total-count": "57" }, "[1]"] });
  onTestFinished(api.close);
  const { stdout, stderr } = await golem(["call", "--dir", apiExtension(plain("a"), { baseUrl: api.url }), "api_a"]);
  expect([stdout, stderr]).toEqual(["[1]", expect.stringContaining("[x-total-count: 57]")]);
});

test("generate finds the types of results in a build of format 1", async () => {
  const folder = apiExtension(undefined, {}, { files: BUILT });
  await golem(["generate", folder, "--out", join(folder, "client.ts")]);
  expect(readFileSync(join(folder, "client.ts"), "utf8")).toContain(
    "export type ApiAddPetResult = {\n  id: number;\n};",
  );
});

test("openapi() stands beside other tools, under their middleware, and dev follows its document", async () => {
  const api = await startApi({ "/0": [503, {}, "busy"] });
  onTestFinished(api.close);
  const source = `import { openapi, ToolError, toolset } from "golem-agent-sdk";
export const tools = toolset([openapi({ api: { spec: "./api.yaml", baseUrl: "${api.url}" } }), { own: () => "mine" }], {
  middleware: [(call, next) => next().catch((error: ToolError) => call.name + " " + JSON.stringify(error.payload))],
});`;
  const folder = extension(source, { files: { "api.yaml": stringify(plain("first")) } });
  const running = await dev(folder);
  expect([await running.say("api_first"), await running.say("own")]).toEqual(['api_first {"status":503}', "mine"]);
  write(folder, { "api.yaml": stringify(plain("first", "second")) });
  await running.shows(/reloaded.*api_second/);
});
