import { afterAll, expect } from "vitest";
import { startHostHere } from "../../support/in-process.js";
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

// An API with one operation of each kind, and an extension that serves it.

export const VALUES = { text: "blue", list: ["blue", "black"], object: { R: 100, G: 200 } };
/** The table "Style Examples" of the OpenAPI specification, for a text, a list and an object. */
export const STYLES = [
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
export const PNG = Buffer.from([137, 80, 78, 71, 0, 255]);
export const document = documentOf(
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

/** Starts both, until the test file ends. */
export async function startPets() {
  const other = await startApi();
  const api = await startApi({
    "/v1/go/near": [307, { location: "/v1/there" }],
    "/v1/go/seen": [303, { location: "/v1/there" }],
    "/v1/go/far": [307, { location: `${other.url}/back` }],
    "/v1/go/round": [307, { location: "/v1/go/round" }],
    "/v1/go/file": [302, { location: "file:///etc/hostname" }],
    "/v1/answers/refused": [403, JSON_TYPE, `{"error":"key-123456 is revoked${"!".repeat(9000)}"}`],
    "/v1/answers/long": [
      200,
      JSON_TYPE,
      JSON.stringify(Array.from({ length: 5000 }, (_, id) => ({ id, name: "Rex" }))),
    ],
    "/v1/answers/id": [
      200,
      JSON_TYPE,
      '{"id":9007199254740993,"sha":"1234567890123456ab","ratio":0.12345678901234568}',
    ],
    "/v1/answers/image": [200, { "content-type": "image/png" }, PNG],
    "/v1/answers/none": [204, {}],
    "/v1/answers/made": [201, { location: "/pets/7" }],
    "/v1/head": [200, { etag: "abc", "set-cookie": "session=1" }],
  });
  other.answers["/back"] = [307, { location: `${api.url}/v1/there` }];
  const settings = { baseUrl: `${variable("ADDRESS")}/v1/?app=mine`, headers: { "X-Api-Key": variable("PASS") } };
  const host = await startHostHere({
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

  return { api, other, host, sent, refused, parametersOf };
}
