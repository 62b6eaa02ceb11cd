import { afterAll, expect, test } from "vitest";
import { hostHere, startHostHere } from "../../support/in-process.js";
import { apiExtension, bodyOf, documentOf, JSON_TYPE, object, ref, startApi, TEXT } from "../../support/openapi.js";

// Shapes that the generators of well-known frameworks and services write.

const FILE = { type: "string", format: "binary" };
const ID = { type: "integer", format: "int64" };
const SHEET = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet";
const KEY = "a-key-of-some-length";
const kinds = Array.from({ length: 80 }, (_, index) => `Kind${index}`);
const fields = Object.fromEntries([..."abcdefghijkl"].map((name) => [name, TEXT]));
const patch = { schema: object({ port: { type: "string", format: "int-or-string" } }) };

const document = documentOf(
  {
    patch: [
      "patch",
      "/patch",
      { requestBody: { content: { "application/json-patch+json": patch, "application/merge-patch+json": patch } } },
    ],
    sheet: ["put", "/sheet", { requestBody: bodyOf(SHEET) }],
    parts: [
      "post",
      "/parts",
      {
        requestBody: bodyOf(
          "multipart/form-data",
          object({ meta: ref("Meta"), files: { anyOf: [{ type: "array", items: FILE }, { type: "null" }] } }),
        ),
      },
    ],
    move: [
      "post",
      "/items/{id}",
      {
        parameters: [{ name: "id", in: "path", schema: ID }],
        requestBody: bodyOf(
          "application/json",
          object({ to: { type: "array", items: ID, uniqueItems: true, minItems: 1 }, note: TEXT }),
        ),
      },
    ],
    version: [
      "get",
      "/version",
      { parameters: [{ name: "v", in: "query", schema: { type: "string", enum: [1, 2] } }] },
    ],
    event: ["post", "/event", { requestBody: bodyOf("application/json", { oneOf: kinds.map(ref) }) }],
    edit: [
      "patch",
      "/edit",
      { requestBody: { content: { "application/json": { schema: { anyOf: [ref("Edit"), { type: "null" }] } } } } },
    ],
    echo: ["get", "/echo"],
    project: ["get", "/v1/{name=projects/*}"],
  },
  {
    "x-ms-paths": { "/blob?comp=list": { get: { operationId: "blobs" } } },
    components: {
      schemas: {
        Meta: object({ title: TEXT }),
        Edit: object({ title: TEXT, note: TEXT }, { required: ["title"] }),
        Base: { oneOf: kinds.map(ref) },
        ...Object.fromEntries(
          kinds.map((kind) => [kind, { allOf: [ref("Base"), object({ ...fields, kind: { enum: [kind] } })] }]),
        ),
      },
    },
  },
);

const api = await startApi({ "/echo": [200, JSON_TYPE, `{"next":"/echo?key=${KEY}","project":"ACME"}`] });
const settings = { baseUrl: api.url, headers: { "X-Api-Key": KEY, "X-Project-Key": "ACME" } };
const host = await startHostHere({ extensions: [apiExtension(document, settings)] });
afterAll(async () => {
  await host.close();
  api.close();
});

async function sent(name, args) {
  await host.call(`api_${name}`, args);
  return api.requests.at(-1);
}

test.each([
  ["patch", { port: 8080 }, { headers: { "content-type": "application/merge-patch+json" }, body: '{"port":8080}' }],
  ["sheet", { body: "data:;base64,UEs=" }, { headers: { "content-type": SHEET }, body: "PK" }],
  ["version", { v: "1" }, { url: "/version?v=1" }],
  ["event", { body: { kind: "Kind79" } }, { body: '{"kind":"Kind79"}' }],
  ["edit", { title: "a" }, { body: '{"title":"a"}' }],
  ["edit", {}, { body: "" }],
  ["blobs", {}, { url: "/blob?comp=list" }],
])("%s is sent as its API expects", async (name, args, expected) => {
  expect(await sent(name, args)).toMatchObject(expected);
});

test("an object in a multipart body is JSON and no file, and an optional list takes several files", async () => {
  const { body } = await sent("parts", { meta: { title: "a" }, files: ["one", "two"] });
  expect(body).toContain('name="meta"\r\nContent-Type: application/json\r\n\r\n{"title":"a"}');
  expect(body.match(/name="files"; filename=/g)).toHaveLength(2);
});

test("an optional body is refused without what it needs", () =>
  expect(host.call("api_edit", { note: "a" })).rejects.toThrow("title must come with note"));

test("a 64-bit id goes back with all of its digits", async () => {
  const id = "1234567890123456789";
  expect(await sent("move", { id, to: [id, "7"], note: id })).toMatchObject({
    url: `/items/${id}`,
    body: `{"to":[${id},7],"note":"${id}"}`,
  });
  await expect(host.call("api_move", { id: 2 ** 60, to: [1] })).rejects.toThrow("Send its digits as a string");
});

test("a key that an answer repeats is hidden, and a short name is not", async () => {
  expect(await host.call("api_echo")).toEqual({ next: "/echo?key=[secret]", project: "ACME" });
});

test("a parameter that spans the path is left out", () => {
  expect(host.output()).toContain("left out project: a parameter of it spans several parts of the path");
});

test("the host of a downloaded document does not stand in for a server that it names in part", async () => {
  const partial = { ...documentOf({ me: ["get", "/me"] }), servers: [{ url: "https://{tenant}.shop.example" }] };
  api.answers["/api.json"] = [200, {}, JSON.stringify(partial)];
  const cwd = apiExtension(undefined, { spec: `${api.url}/api.json?token=hush`, baseUrl: undefined });
  const own = await hostHere(cwd);
  const answer = await own.callAsModel("api_me");
  expect([(answer + own.output()).includes("hush"), answer]).toEqual([
    false,
    expect.stringContaining("has no address"),
  ]);
});
