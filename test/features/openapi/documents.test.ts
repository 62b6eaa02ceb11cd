import { readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { stringify } from "yaml";
import BUILT from "../../fixtures/openapi-format-1.json";
import BUILT_2 from "../../fixtures/openapi-format-2.json";
import { commandHere } from "../../support/command-here.js";
import { hostHere, listHere } from "../../support/in-process.js";
import { mistakeOf } from "../../support/launch-here.js";
import {
  apiExtension,
  bodyOf,
  documentOf,
  JSON_TYPE,
  object,
  ref,
  startApi,
  TEXT,
  variable,
} from "../../support/openapi.js";
import { extension, temporaryFolder, write } from "../../support/project.js";

const plain = (...ids) => documentOf(Object.fromEntries(ids.map((id, index) => [id, ["get", `/${index}`]])));
const posting = (schema) => [
  "post",
  `/${JSON.stringify(schema).replace(/\W/g, "")}`,
  { requestBody: bodyOf("application/json", schema) },
];
const toolsIn = async (folder) => (await listHere(folder)).tools;
const namesIn = async (folder) => Object.keys(await toolsIn(folder));

async function listed(folder) {
  const { tools, output } = await listHere(folder);
  return { tools: Object.values(tools), output };
}

async function build(folder) {
  const { ended, printed } = commandHere("build", [folder]);
  await ended;
  return printed();
}

async function apiFor(answers) {
  const api = await startApi(answers);
  onTestFinished(api.close);
  return api;
}

test("a name gets a suffix only for its length or a clash, whatever is included", async () => {
  const long = "l".repeat(70);
  const document = plain("pets/list.all", "a.b", "a_b", `${long}1`, `${long}2`);
  document.paths["/pets/{id}"] = { get: {}, put: { operationId: "a_b" } };
  const names = await namesIn(apiExtension(document));
  const suffixed = (start) => expect.stringMatching(new RegExp(`^api_${start}_[0-9a-f]{8}$`));
  expect(names).toEqual([
    ...["api_pets_list_all", suffixed("a_b"), "api_a_b", suffixed("l{50}"), suffixed("l{50}")],
    ...["api_get_pets_id", suffixed("a_b")],
  ]);
  expect(await namesIn(apiExtension(document, { include: ["a.*", "pets/*"], exclude: ["*all"] }))).toEqual([names[1]]);
});

test("more than 40 operations go behind a search, unless that is turned off", async () => {
  const document = plain(...Array.from({ length: 41 }, (_, index) => `op${index}`));
  expect(await namesIn(apiExtension(document))).toEqual(["api_search", "api_call"]);
  expect(await namesIn(apiExtension(document, { exclude: ["op0"] }))).toHaveLength(40);
  expect(await namesIn(apiExtension(document, { search: false }))).toHaveLength(41);
  expect(await namesIn(apiExtension(plain("search"), { search: "find" }))).toEqual(["find_search", "find_call"]);
});

test("a few operations go behind a search too, if they are large", async () => {
  const fields = Array.from({ length: 50 }, (_, index) => [`f${index}`, { ...TEXT, description: "word ".repeat(20) }]);
  const rest = { requestBody: bodyOf("application/json", object(Object.fromEntries(fields))) };
  const document = documentOf(Object.fromEntries([..."abcdefgh"].map((id) => [id, ["post", `/${id}`, rest]])));
  expect(await namesIn(apiExtension(document))).toEqual(["api_search", "api_call"]);
  expect(await namesIn(apiExtension(document, { include: ["a", "b"] }))).toEqual(["api_a", "api_b"]);
});

test("what cannot be expressed is left out with a warning, and a pattern that matches nothing is named", async () => {
  const document = documentOf({
    good: [
      "get",
      "/",
      {
        parameters: [{ name: "kind", in: "query", schema: ref("Missing") }],
        responses: { 200: { $ref: "#/nowhere" } },
      },
    ],
    xml: ["post", "/", { requestBody: bodyOf("application/xml", object({ a: TEXT })) }],
    getWithBody: ["get", "/body", { requestBody: bodyOf("application/json", {}) }],
    broken: posting(ref("Missing")),
    unwanted: ["trace", "/"],
  });
  const { tools, output } = await listed(apiExtension(document, { exclude: ["unwanted", "api_good"] }));
  expect(tools.map(({ name }) => name)).toEqual(["api_good"]);
  expect(output.replaceAll('warning: API "api": ', "").split("\n")).toEqual([
    "left out xml: its body is application/xml, and only JSON, forms, text and files can be sent.",
    "left out getWithBody: a GET request cannot have a body.",
    'left out broken: the $ref "#/components/schemas/Missing" points at nothing.',
    '"api_good" in "exclude" matches no operation id. They look like "good".',
  ]);
});

test("types that refer to themselves and to each other are checked, and a huge one is left open", async () => {
  const wide = (level) =>
    object({ next: ref(`Wide${level + 1}`), text: { ...TEXT, description: `${level}`.repeat(300) } });
  const schemas = {
    Tree: object({
      kids: { type: "array", items: ref("Tree") },
      size: { type: "integer", minimum: 0, exclusiveMinimum: true },
    }),
    Pet: {
      ...object({ kind: TEXT }, { required: ["kind"] }),
      oneOf: [ref("Cat"), ref("Dog")],
      discriminator: { propertyName: "kind", mapping: { dog: ref("Dog").$ref } },
    },
    Cat: { allOf: [ref("Pet"), object({ lives: { type: "integer" } }, { required: ["lives"] })] },
    Dog: { allOf: [ref("Pet"), object({ tag: { type: "string", pattern: "(?P<python>x)" } }, { required: ["tag"] })] },
    ...Object.fromEntries(Array.from({ length: 300 }, (_, level) => [`Wide${level}`, wide(level)])),
    Wide300: {},
  };
  const operations = {
    tree: posting(ref("Tree")),
    pet: posting(ref("Pet")),
    cat: posting(ref("Cat")),
    wide: posting(ref("Wide0")),
  };
  const api = await apiFor();
  const host = await hostHere(apiExtension(documentOf(operations, { components: { schemas } }), { baseUrl: api.url }));
  await host.call("api_tree", { kids: [{ kids: [{ size: "1" }] }] });
  await host.call("api_pet", { body: { kind: "dog", tag: "a" } });
  await host.call("api_cat", { kind: "cat", lives: "9" });
  expect(api.requests.map(({ body }) => body)).toEqual([
    ...['{"kids":[{"kids":[{"size":1}]}]}', '{"kind":"dog","tag":"a"}', '{"kind":"cat","lives":9}'],
  ]);
  await expect(host.call("api_tree", { kids: [{ kids: [{ size: 0 }] }] })).rejects.toThrow("kids[0].kids[0].size");
  await expect(host.call("api_pet", { body: { kind: "fish" } })).rejects.toMatchObject({ kind: "invalid_input" });
  const [, pet, , huge] = host.registrations()[0].tools;
  expect(pet.parameters.properties.body.anyOf.map(({ description }) => description)).toEqual([
    '(kind: "Cat")',
    '(kind: "dog")',
  ]);
  expect(JSON.stringify(huge).length).toBeLessThan(26_000);
});

describe("a $ref", () => {
  const refs = (targets) =>
    documentOf(Object.fromEntries(Object.entries(targets).map(([id, $ref]) => [id, posting({ $ref })])));

  test("reaches the files of the document's folder, and nothing else", async () => {
    const api = await apiFor();
    const outside = object({ leaked: TEXT });
    const files = {
      "outside.json": outside,
      "api/parts/a b.yaml":
        "Pet:\n  properties:\n    tag: { $ref: '../tag.json' }\n    name: { $ref: '#/Name' }\nName: { type: string }\n",
      "api/tag.json": { type: "integer" },
    };
    const folder = apiExtension(undefined, { spec: "api/main.json" }, { files });
    const targets = {
      near: "parts/a%20b.yaml#/Pet",
      up: "../outside.json",
      link: "link.json",
      web: `${api.url}/a.json`,
    };
    write(folder, {
      "api/main.json": refs({ ...targets, full: join(folder, "outside.json"), url: `file://${folder}/outside.json` }),
    });
    symlinkSync(join(folder, "outside.json"), join(folder, "api/link.json"));
    const { tools, output } = await listed(folder);
    expect(tools).toMatchObject([
      { name: "api_near", parameters: { properties: { tag: { type: "integer" }, name: TEXT } } },
    ]);
    expect(output.match(/(?<=left out )\w+(?=:.*outside the document's folder)/g)).toEqual([
      "up",
      "link",
      "full",
      "url",
    ]);
    expect(output).toMatch(/left out web: .*not on the document's own host/);
    expect(api.requests).toEqual([]);
  });

  test("in a downloaded document reaches its own host, and no other, no file and no redirect", async () => {
    const other = await apiFor();
    const local = write(temporaryFolder(), { "a.json": object({ leaked: TEXT }) });
    const targets = {
      near: "pet.json",
      far: `${other.url}/a.json`,
      file: `file://${local}/a.json`,
      moved: "moved.json",
    };
    const api = await apiFor({
      "/docs/api.json": [200, {}, JSON.stringify(refs(targets))],
      "/docs/pet.json": [200, {}, JSON.stringify(object({ name: TEXT }))],
      "/docs/moved.json": [302, { location: `${other.url}/a.json` }],
    });
    expect(await namesIn(apiExtension(undefined, { spec: `${api.url}/docs/api.json` }))).toEqual(["api_near"]);
    expect(other.requests).toEqual([]);
  });
});

test("YAML with a byte order mark, CRLF, aliases and an unquoted version reads as clean JSON does", async () => {
  const parameters = [{ name: "day", in: "query", type: "string", enum: ["2024-01-01", "no"] }];
  const document = { swagger: "2.0", paths: { "/a": { get: { parameters } }, "/b": { get: { parameters } } } };
  const yaml = `\ufeff${stringify(document).replace('"2.0"', "2.0").replaceAll("\n", "\r\n")}`;
  expect(yaml).toContain("*a1");
  expect(await toolsIn(apiExtension(yaml))).toEqual(await toolsIn(apiExtension(document)));
});

test.each([
  ["is missing", undefined, {}, /cannot read the OpenAPI document api.json: there is no file/],
  ["is broken", "paths: {\n  a: [", {}, /neither JSON nor YAML: .*line 2/],
  ["is a web page", "<html></html>", {}, /it is a web page/],
  ["is other JSON", "[]", {}, /no "openapi" or "swagger" key/],
  ["has a variable in its spec", undefined, { spec: variable("SPEC") }, /with no variable/],
  ["is UTF-16", Buffer.from("\ufeff{}", "utf16le"), {}, /Save it as UTF-8/],
  ["needs a variable", plain("a"), { headers: { key: variable("ABSENT") } }, /API "api" needs ABSENT/],
  ["has a bad address", plain("a"), { baseUrl: "api.example" }, /baseUrl must be an address/],
  ["has a password in its address", plain("a"), { baseUrl: "http://a:b@127.0.0.1:9" }, /Put an Authorization header/],
  ["has a misspelt key", plain("a"), { header: {} }, /Did you mean "headers"/],
])("an API that %s stops the start with the cause", async (_what, document, settings, message) => {
  expect(await mistakeOf(listHere(apiExtension(document, settings)))).toMatch(message);
});

test("with no address, the tools load and a call says what is missing", async () => {
  const cwd = apiExtension({ ...plain("a"), servers: [{ url: "/v1" }] }, { baseUrl: undefined });
  const host = await hostHere(cwd);
  expect(host.output()).toMatch(/warning: .*Set "baseUrl"/);
  expect(await host.callAsModel("api_a")).toMatch(/^error: .*has no address/);
});

describe("reading once", () => {
  test("a URL is read at the first start, its relative server is its own host, and a build reads it again", async () => {
    const served = (...ids) => [
      200,
      JSON_TYPE,
      JSON.stringify({ ...plain(...ids), servers: [{ url: "/{v}", variables: { v: { default: "v3" } } }] }),
    ];
    const api = await apiFor({ "/api.json": served("first") });
    const folder = apiExtension(undefined, { spec: `${api.url}/api.json`, baseUrl: undefined });
    await (await hostHere(folder)).call("api_first");
    api.answers["/api.json"] = served("second");
    expect(await namesIn(folder)).toEqual(["api_first"]);
    expect(api.requests.map(({ url }) => url)).toEqual(["/api.json", "/v3/0"]);

    expect(await build(folder)).toBe("Built sample: 1 file in dist/.\n");
    api.close();
    const { tools } = await listHere(folder, { env: { HOME: temporaryFolder() } });
    expect(Object.keys(tools)).toEqual(["api_second"]);
  });

  test("a build gives way to a changed file, stands when the file is gone, and is read anew when damaged", async () => {
    const files = { "path.json": { get: { operationId: "first" } } };
    const folder = apiExtension({ ...plain(), paths: { "/": { $ref: "path.json" } } }, {}, { files });
    await build(folder);
    write(folder, { "path.json": { get: { operationId: "second" } } });
    expect(await namesIn(folder)).toEqual(["api_second"]);
    rmSync(join(folder, "api.json"));
    expect(await namesIn(folder)).toEqual(["api_first"]);
    const file = join("dist/openapi", readdirSync(join(folder, "dist/openapi"))[0]);
    write(folder, { "api.json": plain("third"), [file]: readFileSync(join(folder, file), "utf8").slice(0, 30) });
    expect(await namesIn(folder)).toEqual(["api_third"]);
  });

  test("only what is included is read, and a build gives way to a wider include", async () => {
    const folder = apiExtension(plain("first", "second"), { include: ["first"] });
    await build(folder);
    const [file] = readdirSync(join(folder, "dist/openapi"));
    expect(readFileSync(join(folder, "dist/openapi", file), "utf8").match(/"input"/g)).toHaveLength(1);
    const includingOnly = (...include) => {
      write(folder, { "package.json": { name: "sample", golem: { openapi: { api: { spec: "api.json", include } } } } });
      return namesIn(folder);
    };
    expect(await includingOnly("second")).toEqual(["api_second"]);
    expect(await includingOnly("*")).toEqual(["api_first", "api_second"]);
  });

  test("a build of format 2 runs with no document", async () => {
    const api = await apiFor();
    const settings = { baseUrl: api.url, key: "open-sesame-7", include: ["editPet"] };
    const host = await hostHere(apiExtension(undefined, settings, { files: BUILT_2 }));
    await host.callAsModel("api_editPet", { id: "7", name: null, colour: "red" });
    expect(api.requests).toMatchObject([
      {
        url: "/v1/pets/7?token=open-sesame-7",
        headers: { "x-key": "open-sesame-7" },
        body: '{"name":null,"colour":"red"}',
      },
    ]);
  });

  // Users have such files, so the fixture is never made again.
  test("a build of format 1 runs with no document, and one of a later format asks for an upgrade", async () => {
    const api = await apiFor();
    const folder = apiExtension(undefined, { baseUrl: api.url }, { files: BUILT });
    const host = await hostHere(folder);
    await host.call("api_addPet", { shop: "a b", tags: ["x", "y"], name: "Rex" });
    expect(api.requests).toMatchObject([{ method: "POST", url: "/shops/a%20b/pets?tags=x,y", body: '{"name":"Rex"}' }]);

    write(folder, { [Object.keys(BUILT)[0]]: '{"format":3}\n' });
    expect(await mistakeOf(listHere(folder))).toContain("has format 3, which a newer release wrote");
  });
});

test("a tool set's search and maxResult go before an API's defaults", async () => {
  const api = await apiFor({ "/0": [200, {}, "x".repeat(5000)] });
  const source = `import { openapi, toolset } from "golem-agent-sdk";
export const tools = toolset(openapi({ api: { spec: "api.json", baseUrl: "${api.url}" } }), { search: "all", maxResult: 1000 });`;
  const files = { "api.json": plain(...Array.from({ length: 41 }, (_, index) => `op${index}`)) };
  const host = await hostHere(extension(source, { files }));
  expect(host.registrations()[0].tools.map(({ name }) => name)).toEqual(["all_search", "all_call"]);
  expect(await host.callAsModel("all_call", { name: "api_op0" })).toContain("[shortened from 5000 bytes");
});
