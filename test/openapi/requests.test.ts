import { readFileSync } from "node:fs";
import { startHost } from "golem-agent-sdk/testing";
import { afterAll, describe, expect, test } from "vitest";
import { golem, ROOT } from "../support/project.js";
import { hostFor } from "../support/running.js";
import { apiExtension, bodyOf, documentOf, JSON_TYPE, object, ref, startApi, TEXT, variable } from "./api.js";

const VALUES = { text: "blue", list: ["blue", "black"], object: { R: 100, G: 200 } };
/** The table "Style Examples" of the OpenAPI specification, for a text, a list and an object. */
const STYLES = [
  ["path", "simple", false, "blue", "blue,black", "R,100,G,200"],
  ["path", "simple", true, "blue", "blue,black", "R=100,G=200"],
  ["path", "label", false, ".blue", ".blue,black", ".R,100,G,200"],
  ["path", "label", true, ".blue", ".blue.black", ".R=100.G=200"],
  ["path", "matrix", false, ";color=blue", ";color=blue,black", ";color=R,100,G,200"],
  ["path", "matrix", true, ";color=blue", ";color=blue;color=black", ";R=100;G=200"],
  ["query", "form", false, "color=blue", "color=blue,black", "color=R,100,G,200"],
  ["query", "form", true, "color=blue", "color=blue&color=black", "R=100&G=200"],
  ["query", "spaceDelimited", false, "color=blue", "color=blue%20black", "color=R%20100%20G%20200"],
  ["query", "pipeDelimited", false, "color=blue", "color=blue%7Cblack", "color=R%7C100%7CG%7C200"],
  [
    "query",
    "deepObject",
    true,
    "color=blue",
    "color%5B0%5D=blue&color%5B1%5D=black",
    "color%5BR%5D=100&color%5BG%5D=200",
  ],
  ["header", "simple", false, "blue", "blue,black", "R,100,G,200"],
  ["header", "simple", true, "blue", "blue,black", "R=100,G=200"],
];
const styled = STYLES.map(([place, style, explode], index) => [
  `style${index}`,
  [
    "get",
    `/s${index}${place === "path" ? "/{color}" : ""}`,
    { parameters: [{ name: "color", in: place, style, explode }] },
  ],
]);

const parameter = (name, place, more) => ({ name, in: place, schema: TEXT, ...more });
const FILE = { type: "string", format: "binary" };
const PNG = Buffer.from([137, 80, 78, 71, 0, 255]);
const document = documentOf(
  {
    ...Object.fromEntries(styled),
    get: ["get", "/pets/{id}/toys", { parameters: [parameter("id", "path"), parameter("q", "query")] }],
    guarded: [
      "get",
      "/guarded",
      {
        parameters: [
          ...["x-api-key", "Host", "Authorization", "X-HTTP-Method-Override", "X-Note"].map((name) =>
            parameter(name, "header"),
          ),
          parameter("X-Version", "header", { required: true, schema: { type: "string", default: "7" } }),
          parameter("app", "query", { required: true }),
          parameter("filter", "query", { schema: { type: "object" } }),
          parameter("$top", "query", { schema: { type: "integer", default: 10 } }),
          parameter("where", "query", { schema: undefined, content: { "application/json": { schema: {} } } }),
          parameter("theme", "cookie"),
        ],
      },
    ],
    patch: ["patch", "/pets/{id}", { requestBody: bodyOf("application/merge-patch+json", ref("Pet")) }],
    rename: ["put", "/names/{name}", { requestBody: bodyOf("application/json", ref("Pet")) }],
    many: ["post", "/many", { requestBody: bodyOf("application/json", { type: "array", items: ref("Pet") }) }],
    maybe: ["post", "/maybe", { requestBody: { ...bodyOf("application/json", ref("Pet")), required: false } }],
    form: [
      "post",
      "/form",
      {
        requestBody: bodyOf(
          "application/x-www-form-urlencoded",
          object({ text: TEXT, tags: { type: "array" }, plain: { type: "object" }, deep: { type: "object" } }),
          { encoding: { deep: { style: "deepObject" } } },
        ),
      },
    ],
    upload: [
      "post",
      "/upload",
      {
        requestBody: bodyOf(
          "multipart/form-data",
          object({ note: TEXT, file: FILE, more: { type: "array", items: ref("File") } }),
        ),
      },
    ],
    raw: ["put", "/raw", { requestBody: bodyOf("image/png", FILE) }],
    go: ["post", "/go/{to}", { requestBody: bodyOf("application/json", object({ n: { type: "number" } })) }],
    answer: ["get", "/answers/{kind}"],
    head: ["head", "/head"],
  },
  {
    components: {
      schemas: {
        File: FILE,
        Pet: object(
          {
            id: { type: "integer", readOnly: true },
            name: TEXT,
            age: { type: "integer", default: 1, nullable: true },
          },
          { required: ["id", "name"] },
        ),
      },
    },
  },
);

const other = await startApi();
const api = await startApi({
  "/v1/go/near": [307, { location: "/v1/there" }],
  "/v1/go/seen": [303, { location: "/v1/there" }],
  "/v1/go/far": [307, { location: `${other.url}/back` }],
  "/v1/go/round": [302, { location: "/v1/go/round" }],
  "/v1/go/file": [302, { location: "file:///etc/hostname" }],
  "/v1/answers/refused": [403, JSON_TYPE, `{"error":"key-123456 is revoked${"!".repeat(9000)}"}`],
  "/v1/answers/long": [200, JSON_TYPE, JSON.stringify(Array.from({ length: 5000 }, (_, id) => ({ id, name: "Rex" })))],
  "/v1/answers/id": [200, JSON_TYPE, '{"id":9007199254740993,"sha":"1234567890123456ab","ratio":0.12345678901234568}'],
  "/v1/answers/image": [200, { "content-type": "image/png" }, PNG],
  "/v1/answers/none": [204, {}],
  "/v1/answers/made": [201, { location: "/pets/7" }],
  "/v1/head": [200, { etag: "abc", "set-cookie": "session=1" }],
});
other.answers["/back"] = [307, { location: `${api.url}/v1/there` }];
const settings = { baseUrl: `${variable("ADDRESS")}/v1/?app=mine`, headers: { "X-Api-Key": variable("PASS") } };
const host = await startHost({
  extensions: [apiExtension(document, settings)],
  env: { ADDRESS: api.url, PASS: "key-123456" },
});
afterAll(async () => {
  await host.close();
  for (const server of [api, other]) server.close();
});

async function sent(name, args) {
  await host.call(`api_${name}`, args);
  return api.requests.at(-1);
}

async function refused(name, args, message) {
  const count = api.requests.length;
  await expect(host.call(`api_${name}`, args)).rejects.toMatchObject({
    kind: "invalid_input",
    message: expect.stringMatching(message),
  });
  expect(api.requests).toHaveLength(count);
}

const parametersOf = (name) => host.registrations()[0].tools.find((tool) => tool.name === `api_${name}`).parameters;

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

describe("a redirect", () => {
  test("within the origin keeps the headers, and the method as HTTP says", async () => {
    const headers = { "x-api-key": "key-123456" };
    expect(await sent("go", { to: "near", n: 1 })).toMatchObject({
      url: "/v1/there",
      method: "POST",
      headers,
      body: '{"n":1}',
    });
    expect(await sent("go", { to: "seen", n: 1 })).toMatchObject({
      url: "/v1/there",
      method: "GET",
      headers,
      body: "",
    });
  });

  test("to another origin loses the credentials, also if that sends it back", async () => {
    const last = await sent("go", { to: "far" });
    expect([other.requests.map(({ url }) => url), last.url]).toEqual([["/back"], "/v1/there"]);
    expect(JSON.stringify([other.requests, last])).not.toMatch(/key-123456|mine/);
  });

  test.each([
    ["round", "more than 10 times"],
    ["file", "a file: address"],
  ])("that goes %s is given up", (to, message) => expect(host.call("api_go", { to })).rejects.toThrow(message));
});

describe("an answer", () => {
  const answer = (kind) => host.callAsModel("api_answer", { kind });

  test("that is a failure gives its status and the start of its body, with no secret", async () => {
    expect(await answer("refused")).toMatch(
      /^error: api_answer .* 403 Forbidden: \{"error":"\[secret\] is revoked!{1000,2000}…$/,
    );
    await expect(host.call("api_answer", { kind: "refused" })).rejects.toMatchObject({ payload: { status: 403 } });
  });

  test("over 32 kB is shortened for a model, and whole for code", async () => {
    const text = await answer("long");
    expect(Buffer.byteLength(text)).toBeLessThanOrEqual(32_000);
    expect(Buffer.byteLength(text)).toBeGreaterThan(31_000);
    expect(JSON.parse(readFileSync(/saved as (.*)\]$/.exec(text)[1], "utf8"))).toHaveLength(5000);
    expect(await host.call("api_answer", { kind: "long" })).toHaveLength(5000);
  });

  test("keeps every digit of a long id", async () => {
    expect(await host.call("api_answer", { kind: "id" })).toEqual({
      id: "9007199254740993",
      sha: "1234567890123456ab",
      ratio: 0.12345678901234568,
    });
  });

  test("that is binary is saved", async () => {
    const [, path] = /^\[image\/png, 6 bytes, saved as (.*\.png)\]$/.exec(await answer("image"));
    expect(readFileSync(path)).toEqual(PNG);
  });

  test("with no body says what there is", async () => {
    expect([await answer("none"), await answer("made")]).toEqual(["ok", '{"status":201,"location":"/pets/7"}']);
    const { status, headers } = await host.call("api_head");
    expect([status, headers.etag, headers["set-cookie"]]).toEqual([200, "abc", undefined]);
  });
});

test("GET and HEAD are read-only", async () => {
  const few = documentOf(Object.fromEntries(["get", "head", "post", "delete", "options"].map((id) => [id, [id, "/"]])));
  const guarded = await hostFor(apiExtension(few, {}, { golem: { permissions: { mode: "read-only" } } }));
  expect(guarded.registrations()[0].tools.map(({ name }) => name)).toEqual(["api_get", "api_head"]);
});

test("an API that is down is named", async () => {
  const down = await startApi();
  down.close();
  const { stderr } = await golem(["call", "api_head"], { cwd: apiExtension(document, { baseUrl: down.url }) });
  expect(stderr).toMatch(new RegExp(`API "api" gave no usable answer at ${down.url}: .*ECONNREFUSED`));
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
  const old = await hostFor(apiExtension(swagger, { baseUrl: undefined }));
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
