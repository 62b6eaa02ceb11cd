import { afterAll, describe, expect, test } from "vitest";
import { startHostHere } from "../../support/in-process.js";
import { apiExtension, bodyOf, documentOf, object, ref, startApi, TEXT } from "../../support/openapi.js";

// Documents lag behind their services, so a request may hold more than its schema says.

const NUMBER = { type: "number" };
const json = (schema) => ({ requestBody: bodyOf("application/json", schema) });
const query = (name, schema, more) => ({ name, in: "query", schema, ...more });
const formatted = (format) => ({ ...TEXT, format });
const taking = (method, path, schema) => [method, path, json(schema)];

const document = documentOf(
  {
    add: ["post", "/notes", { ...json(ref("Note")), parameters: [query("notify", { type: "boolean" })] }],
    edit: ["patch", "/notes", { ...json(ref("Note")), parameters: [query("version", { type: "integer" })] }],
    list: ["get", "/notes", { parameters: [query("limit", NUMBER), query("filter", object({ tag: TEXT }))] }],
    closed: taking("post", "/closed", object({ title: TEXT }, { additionalProperties: false })),
    pet: taking("post", "/pets", ref("Pet")),
    owner: taking("post", "/owners", object({ pets: { type: "array", items: ref("Pet") } })),
    either: taking("post", "/either", { oneOf: [object({ colour: TEXT }), object({ size: NUMBER, weight: NUMBER })] }),
    mixed: taking("patch", "/mixed", object({ part: { allOf: [ref("Note"), object({ extra: TEXT })] } })),
    form: ["patch", "/form", { requestBody: bodyOf("application/x-www-form-urlencoded", object({ a: TEXT })) }],
    formats: ["get", "/formats", { parameters: [query("id", formatted("uuid")), query("at", formatted("date-time"))] }],
    pay: taking("post", "/pay", object({ amount: { ...NUMBER, minimum: 0 }, id: { type: "integer" }, free: {} })),
    versioned: [
      "get",
      "/versioned",
      {
        parameters: [
          { name: "Api-Version", in: "header", schema: { type: "string", default: 2 } },
          query("path", TEXT, { allowReserved: true }),
          query("order", { type: "string", enum: ["up", "down", "up"], default: "up" }),
        ],
      },
    ],
    cover: ["put", "/cover", { requestBody: bodyOf("image/jpeg", formatted("byte")) }],
    encoded: ["put", "/encoded", { requestBody: bodyOf("image/png", { ...TEXT, contentEncoding: "base64" }) }],
    upload: [
      "post",
      "/upload",
      {
        requestBody: bodyOf(
          "multipart/form-data",
          object({
            one: { description: "A file." },
            many: { type: "array", items: {} },
            named: ref("Raw"),
            note: TEXT,
          }),
        ),
      },
    ],
    html: ["get", "/html", { summary: '<p>One.<br>See <a href="/a">two</a>, `<br>` and <id>.</p>' }],
    find: ["query", "/find", json(object({ text: TEXT }))],
  },
  {
    openapi: "3.2.0",
    components: {
      schemas: {
        Raw: {},
        Note: object({
          id: { ...TEXT, readOnly: true },
          title: TEXT,
          due: formatted("date"),
          place: object({ city: TEXT }),
          labels: { type: "object", additionalProperties: TEXT },
        }),
        Pet: object(
          { kind: TEXT, mark: TEXT },
          { discriminator: { propertyName: "kind" }, additionalProperties: false },
        ),
        Dog: { allOf: [ref("Pet"), object({ bark: TEXT })] },
      },
    },
  },
);
document.paths["/find"].additionalOperations = { COPY: { operationId: "copy" }, CONNECT: { operationId: "tunnel" } };

const api = await startApi();
const host = await startHostHere({
  extensions: [
    apiExtension(document, { baseUrl: `${api.url}?app=mine` }),
    apiExtension(undefined, {}, { files: { "api.json": document, "package.json": behindSearch() } }),
  ],
});
afterAll(async () => {
  await host.close();
  api.close();
});

function behindSearch() {
  return { name: "other", golem: { openapi: { all: { spec: "api.json", baseUrl: api.url, search: true } } } };
}

async function sent(name, args) {
  expect(await host.callAsModel(`api_${name}`, args)).toBe("{}");
  return api.requests.at(-1);
}

test.each([
  ["a key that the document omits", "add", { title: "a", pinned: true, watchers: [] }],
  ["one further down", "add", { place: { city: "a", floor: 2 } }],
  ["one in a part of an allOf", "mixed", { part: { title: null, floor: 2 } }],
  ["a subtype's key, though it is like one of its base", "pet", { kind: "Dog", bark: "loud" }],
  ["the same in a list", "owner", { pets: [{ kind: "Dog", bark: "loud" }] }],
  ["null in a PATCH, at any depth", "edit", { title: null, place: { city: null }, labels: { a: null }, other: null }],
  ["empty text in a PATCH", "edit", { due: "" }],
])("%s is sent", async (_what, name, args) => {
  expect(JSON.parse((await sent(name, args)).body)).toEqual(args);
});

test.each([
  ["add", { Title: "a", toolCallId: "7", due: "", place: null }, { body: '{"title":"a"}' }],
  ["edit", { version: null, title: "a" }, { url: "/notes?app=mine", body: '{"title":"a"}' }],
  ["either", { body: { size: "3", other: 1 } }, { body: '{"size":3,"other":1}' }],
  ["form", { a: null }, { body: "a=" }],
])("%s still repairs %j", async (name, args, expected) => {
  expect(await sent(name, args)).toMatchObject(expected);
});

test.each([
  ["list", { before: "2020" }, "before is not an argument"],
  ["list", { filter: { before: "2020" } }, "filter.before is not an argument"],
  ["add", { titel: "a" }, 'Did you mean "title"'],
  ["add", { notfy: true }, 'Did you mean "notify"'],
  ["add", { city: "a" }, 'Did you mean "place.city"'],
  ["add", { id: "7" }, "id is not an argument"],
  ["add", { _method: "DELETE" }, 'cannot set "_method"'],
  ["add", { app: "other" }, 'cannot set "app"'],
  ["closed", { pinned: true }, "pinned is not an argument"],
  ["either", { body: { size: 1, wieght: 2 } }, 'Did you mean "weight"'],
  ["either", { body: { size: "large" } }, "size needs a number"],
  ["either", { body: {}, pinned: true }, "pinned is not an argument"],
  ["pay", { amount: "-12345678901234567.89" }, "at least 0"],
])("%s refuses %j", async (name, args, message) => {
  const count = api.requests.length;
  expect(await host.callAsModel(`api_${name}`, args)).toContain(message);
  expect(api.requests).toHaveLength(count);
});

test.each([
  ["id", "0123456789abcdef0123456789abcdef"],
  ["at", "2027-01-01T09:00:00"],
  ["at", "2027-01-01 09:00:00"],
  ["at", "2027-01-01T09:00+0200"],
])("the service judges the format of %s=%s", async (key, value) => {
  const { url } = await sent("formats", { [key]: value });
  expect(new URL(url, api.url).searchParams.get(key)).toBe(value);
});

describe("a long number keeps its digits", () => {
  const text = '{"amount":12345678901234567.89,"id":1234567890123456789,"free":[1e400],"other":0.10000000000000000001}';

  test.each([
    ["as a number", "api_pay", text],
    ["through a search", "all_call", `{"name":"all_pay","arguments":${text}}`],
    ["in JSON text", "all_call", JSON.stringify({ name: "all_pay", arguments: text })],
  ])("%s", async (_how, call, args) => {
    const { callback_url } = host.registrations().find(({ tools }) => tools.some(({ name }) => name === call));
    const headers = { authorization: `Bearer ${host.token}` };
    await fetch(`${callback_url}/v1/tools/${call}`, { method: "POST", headers, body: args });
    expect(api.requests.at(-1).body).toBe(text);
  });

  test("as the text that a result gave", async () => {
    expect((await sent("pay", { amount: "12345678901234567.89" })).body).toBe('{"amount":12345678901234567.89}');
    expect((await sent("list", { limit: "1e400" })).url).toBe("/notes?app=mine&limit=1e400");
  });
});

test("a header gets its default, reserved characters pass where allowed, and a choice is offered once", async () => {
  expect(await sent("versioned", { path: "a/b:c,d%20 100%&app=x#" })).toMatchObject({
    url: "/versioned?app=mine&path=a/b:c,d%20%20100%25%26app%3Dx%23",
    headers: { "api-version": "2" },
  });
  const tools = host.registrations().flatMap((one) => one.tools);
  expect(tools.find(({ name }) => name === "api_versioned").parameters.properties.order.enum).toEqual(["up", "down"]);
  expect(JSON.stringify(tools)).not.toContain('"x-');
});

test.each([
  ["cover", "/9j/2w=="],
  ["cover", "data:image/jpeg;base64,/9j/2w=="],
  ["encoded", "data:;base64,/9j/2w=="],
])("%s sends %s as Base64", async (name, body) => {
  expect((await sent(name, { body })).body).toBe("/9j/2w==");
});

test("a description loses its HTML", () => {
  const tool = host
    .registrations()
    .flatMap((one) => one.tools)
    .find(({ name }) => name === "api_html");
  expect(tool.description).toBe("One. See two, `<br>` and <id>.");
});

test("a part with no type is a file", async () => {
  const { body } = await sent("upload", { one: "a", many: ["b", "c"], named: "d", note: "e" });
  expect(body.match(/\w+(?="; filename)/g)).toEqual(["one", "many", "many", "named"]);
});

test("QUERY and other methods are tools, or are named in a warning", async () => {
  expect(await sent("find", { text: "a" })).toMatchObject({ method: "QUERY", body: '{"text":"a"}' });
  expect(await sent("copy", {})).toMatchObject({ method: "COPY" });
  expect(host.output()).toContain("left out tunnel: CONNECT cannot be sent");
});
