import { describe, expect, test } from "vitest";
import { hostHere } from "../../support/in-process.js";
import { apiExtension, documentOf, JSON_TYPE, object, startApi, TEXT } from "../../support/openapi.js";
import { ROOT } from "../../support/project.js";
import { document, PNG, STYLES, startPets, VALUES } from "./pets.js";

const { api, parametersOf, refused, sent } = await startPets();

test.each(STYLES.map((row, index) => [...row, index]))("a %s parameter in the style %s, explode %s", async (...row) => {
  const [place, , , ...expected] = row;
  const index = expected.pop();
  const written = [];
  for (const color of Object.values(VALUES)) {
    const { url, headers } = await sent(`style${index}`, { color });
    written.push({ path: url.split(/[/?]/)[3], query: url.split("app=mine&")[1], header: headers.color }[place]);
  }
  expect(written).toEqual(expected);
});

describe("a model's text", () => {
  test.each([
    ["a/b?c=d#e", "a%2Fb%3Fc%3Dd%23e"],
    ["//evil.example", "%2F%2Fevil.example"],
    ["%2e%2e", "%252e%252e"],
    ["a\\b {id} é\n", "a%5Cb%20%7Bid%7D%20%C3%A9%0A"],
    ["main...next", "main...next"],
  ])("%j stays one part of the path, and one value of the query", async (text, encoded) => {
    expect((await sent("get", { id: text, q: text })).url).toBe(`/v1/pets/${encoded}/toys?app=mine&q=${encoded}`);
  });

  test.each(["", ".", "..", "../admin", "a/../../b", "..\\x", "..;"])("%j is refused in a path", (id) =>
    refused("get", { id }, /\{id\} is one part of a path/),
  );

  test("cannot make a segment of dots with the label style", () => refused("style2", { color: "." }, /part of a path/));

  test("cannot set a configured or a reserved header, or a key of baseUrl", async () => {
    expect(Object.keys(parametersOf("guarded").properties)).toEqual([
      "filter",
      "top",
      "where",
      "X-Note",
      "X-Version",
      "theme",
    ]);
    const { url, headers } = await sent("guarded", { "x-api-key": "mine", Host: "evil.example", app: "other" });
    expect([url, headers["x-api-key"], headers.host]).toEqual([
      "/v1/guarded?app=mine",
      "key-123456",
      new URL(api.url).host,
    ]);
    await refused("guarded", { filter: { app: "other" } }, /filter cannot set "app"/);
    await refused("guarded", { "X-Note": "a\r\nX-Api-Key: mine" }, /one line/);
  });

  test("is a file's content, and never its path", async () => {
    const path = `${ROOT}package.json`;
    const more = [`file://${path}`, `data:image/png;name=../a.png;base64,${PNG.toString("base64")}`];
    const { bytes, headers } = await sent("upload", { note: `@${path}`, file: path, more });
    const form = await new Response(bytes, { headers }).formData();
    const [first, second] = form.getAll("more");
    expect([form.get("note"), await form.get("file").text(), await first.text()]).toEqual([`@${path}`, path, more[0]]);
    expect([second.name, second.type, Buffer.from(await second.arrayBuffer())]).toEqual([".._a.png", "image/png", PNG]);
  });
});

test("a renamed argument, JSON and a cookie are sent as declared, and only a required default is filled in", async () => {
  expect(await sent("guarded", { top: "3", where: { a: 1 }, theme: "a; b" })).toMatchObject({
    url: "/v1/guarded?app=mine&%24top=3&where=%7B%22a%22%3A1%7D",
    headers: { cookie: "theme=a%3B%20b", "x-version": "7" },
  });
});

describe("a body", () => {
  test("has its properties as arguments, less the read-only, and gets no default", async () => {
    expect(parametersOf("patch")).toEqual(
      object({ id: TEXT, name: TEXT, age: { type: ["integer", "null"], default: 1 } }, { required: ["id", "name"] }),
    );
    expect(await sent("patch", { id: "7", name: "Rex" })).toMatchObject({
      method: "PATCH",
      headers: { "content-type": "application/merge-patch+json" },
      body: '{"name":"Rex"}',
    });
    expect((await sent("patch", { id: "7", name: "Rex", age: null })).body).toBe('{"name":"Rex","age":null}');
  });

  test("is one argument where a name clashes, and where it is a list", async () => {
    expect(await sent("rename", { name: "a", body: { name: "b" } })).toMatchObject({
      url: "/v1/names/a?app=mine",
      body: '{"name":"b"}',
    });
    expect((await sent("many", { body: [{ name: "a" }] })).body).toBe('[{"name":"a"}]');
  });

  test("that is optional is sent only when given, and one that is required always", async () => {
    expect([(await sent("maybe", {})).body, (await sent("go", { to: "x" })).body]).toEqual(["", "{}"]);
  });

  test("goes as a form", async () => {
    const { body } = await sent("form", { text: "a&b=c+", tags: [1, 2], plain: { a: 1 }, deep: { a: { b: 2 } } });
    expect([...new URLSearchParams(body)].map((pair) => pair.join(" "))).toEqual([
      ...["text a&b=c+", "tags 1", "tags 2", 'plain {"a":1}', "deep[a][b] 2"],
    ]);
  });

  test("goes as bytes", async () => {
    expect(await sent("raw", { body: `data:;base64,${PNG.toString("base64")}` })).toMatchObject({
      headers: { "content-type": "image/png" },
      bytes: PNG,
    });
  });
});

test("GET and HEAD are read-only", async () => {
  const few = documentOf(Object.fromEntries(["get", "head", "post", "delete", "options"].map((id) => [id, [id, "/"]])));
  const guarded = await hostHere(apiExtension(few, {}, { golem: { permissions: { mode: "read-only" } } }));
  expect(guarded.registrations()[0].tools.map(({ name }) => name)).toEqual(["api_get", "api_head"]);
});

test("an API that is down is named", async () => {
  const down = await startApi();
  down.close();
  const host = await hostHere(apiExtension(document, { baseUrl: down.url }));
  expect(await host.callAsModel("api_head")).toMatch(
    new RegExp(`API "api" gave no usable answer at ${down.url}: .*ECONNREFUSED`),
  );
});

test("Swagger 2's host, collection formats, bodies and forms", async () => {
  const list = (name, collectionFormat, place = "query") => ({
    name,
    in: place,
    type: "array",
    items: TEXT,
    collectionFormat,
  });
  const swagger = documentOf(
    {
      find: [
        "get",
        "/find",
        { parameters: [list("a"), list("b", "multi"), list("c", "pipes"), list("d", "ssv"), list("e", "tsv")] },
      ],
      add: [
        "post",
        "/add",
        { parameters: [{ name: "pet", in: "body", required: true, schema: { $ref: "#/definitions/Pet" } }] },
      ],
      form: ["post", "/form", { parameters: [list("a", "csv", "formData")] }],
      upload: ["post", "/upload", { parameters: [{ name: "file", in: "formData", type: "file", required: true }] }],
    },
    {
      ...{ openapi: undefined, swagger: "2.0", host: new URL(api.url).host, basePath: "/v2", schemes: ["http"] },
      definitions: { Pet: object({ name: TEXT }) },
    },
  );
  const old = await hostHere(apiExtension(swagger, { baseUrl: undefined }));
  const pair = ["x", "y"];
  await old.call("api_find", { a: pair, b: pair, c: pair, d: pair, e: pair });
  await old.call("api_add", { name: "Rex" });
  await old.call("api_form", { a: pair });
  await old.call("api_upload", { file: "hello" });
  expect(api.requests.slice(-4)).toMatchObject([
    { url: "/v2/find?a=x,y&b=x&b=y&c=x%7Cy&d=x%20y&e=x%09y" },
    { headers: JSON_TYPE, body: '{"name":"Rex"}' },
    { body: "a=x,y" },
    { body: expect.stringMatching(/name="file"; filename="file.txt".*hello/s) },
  ]);
});
