import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { hostHere, listHere } from "../../../support/in-process.js";
import { listen, onlyServers, variable } from "../../../support/mcp-imports.js";
import { apiExtension, documentOf, JSON_TYPE } from "../../../support/openapi.js";
import { extension, write } from "../../../support/project.js";
import { eventually } from "../../../support/running.js";

const folder = extension(
  `import { type ToolContext, tool } from "golem-agent-sdk";
const secret = process.env.SECRET as string;
const fail = (thrown: unknown): never => { throw thrown; };
export const tools = {
  plain: () => fail(new Error(secret)),
  json: () => fail(new Error(JSON.stringify(JSON.stringify({ secret })))),
  object: () => fail({ secret }),
  component: () => fail(new Error(encodeURIComponent(secret))),
  query: () => fail(new Error(String(new URLSearchParams({ secret })))),
  password: () => fail(new Error(Object.assign(new URL("http://bot@localhost"), { password: secret }).href)),
  output: tool({
    streams: { stdout: true },
    run: ({ stdout }: ToolContext) => void stdout.destroy(new Error("x".repeat(85) + secret)),
  }),
  last: () => fail(new Error("the last")),
};`,
  { golem: { env: { SECRET: { secret: true } } } },
);

test.each(["HEAD1@Pa$$w0rd /+TAIL2", `HEAD1\\'"é😀TAIL2`, `HEAD1${"k".repeat(90)}\r\nmiddle\nTAIL2`])(
  "no spelling of the secret %j is sent or printed",
  async (SECRET) => {
    const host = await hostHere(folder, { env: { SECRET } });
    for (const { name } of host.registrations()[0].tools) {
      const sent = await host.callAsModel(name);
      expect(sent, name).toContain(name === "last" ? "the last" : "[secret]");
      expect(sent, name).not.toMatch(/HEAD1|TAIL2/);
    }
    await eventually(() => expect(host.output()).toContain("the last"));
    expect(host.output()).not.toMatch(/HEAD1|TAIL2/);
  },
);

const KEY = "k3y-0f-the-Sh0p";
const leaky = extension(
  `import { type ToolContext, bash, tool, user } from "golem-agent-sdk";
const key = process.env.SHOP as string;
const own = tool({ name: "own", run: () => ({ key, bytes: Buffer.from("key=" + key) }) });
export const tools = {
  own,
  viaCode: async () => (await own.call()).key.length,
  long: tool({ maxResult: 300, run: () => (key + " ").repeat(100) }),
  file: () => new File([key], key + ".bin", { type: "application/octet-stream" }),
  tell: () => user.tell("The key is " + key),
  choose: async () => (await user.ask("Which?", { choices: ["none", key] })) === key,
  stream: tool({
    streams: { stdout: true },
    run({ stdout }: ToolContext) {
      stdout.write(key.slice(0, 4));
      stdout.write(key.slice(4) + " " + key.slice(0, 2));
    },
  }),
  script: bash({ env: { GIVEN: "yes", NAMED_KEY: process.env.NAMED_KEY } }),
};`,
  { golem: { env: { SHOP: { secret: true }, DB_PASSWORD: { secret: true }, CITY: {} } } },
);
const env = {
  ...{ SHOP: KEY, DB_PASSWORD: "postgres", CITY: "Lima", NAMED_KEY: "named-in-its-env1", PLAIN: "plain" },
  ...{ OPENROUTER_API_KEY: "the-hosts-own-key", DATABASE_URL: "mysql://ada:Pa55word@db/shop" },
};

test("a secret leaves in no result, file, message or stream, and code in the extension has the real one", async () => {
  const host = await hostHere(leaky, { env });
  expect(await host.callAsModel("own")).toBe('{"key":"[secret]","bytes":"[secret]"}');
  expect(await host.call("own")).toEqual({ key: "[secret]", bytes: Buffer.from("key=[secret]") });
  expect(await host.call("viaCode")).toBe(KEY.length);
  expect(await host.callAsModel("stream")).toBe("[stdout]\n[secret] k3");
  expect(String((await host.tool("stream").start().collect()).stdout)).toBe("[secret] k3");

  expect((await host.callAsModel("long")) + (await host.callAsModel("file"))).not.toContain("k3y");
  const results = join(host.stateDir, "sample/results");
  const saved = readdirSync(results).map((name) => readFileSync(join(results, name), "utf8"));
  expect(saved.sort()).toEqual(["[secret]", "[secret] ".repeat(100)]);

  host.user.script("[secret]");
  await host.call("tell");
  expect(await host.call("choose")).toBe(true);
  expect(host.user.messages).toMatchObject([{ text: "The key is [secret]" }, { choices: ["none", "[secret]"] }]);
});

const awkward = extension(
  `import { setTimeout as sleep } from "node:timers/promises";
import { Provider, type ToolContext, tool } from "golem-agent-sdk";
const key = process.env.SHOP as string;
async function slowly(stream: { write(text: string): unknown }, pieces: string[]) {
  for (const piece of pieces) await sleep(120, stream.write(piece));
}
export const tools = {
  writes: tool({ streams: { stdout: true }, run: (pieces: string[], { stdout }: ToolContext) => slowly(stdout, pieces) }),
};
export class Echo extends Provider {
  chat = () => ({ content: "Bad key " + key });
  chatStructured = () => ({ note: key });
}`,
  { golem: { env: { SHOP: { secret: true } }, provider: { id: "echo", entrypoint: "./index.ts:Echo" } } },
);

test.each([
  [["k3y-0f", "-the-Sh0p\n"], "[secret]\n"],
  [["k3", "y-0f-the-Sh0p\n"], "k3[secret]\n"],
  [["k3y-0f", "", "-the-Sh0p\n"], "k3y-0f[secret]\n"],
  [["ends in k3y-0f"], "ends in k3y-0f"],
  [["k", "3", "y-0f", " no key\n"], "k3y-0f no key\n"],
])("a pause between the writes of %j lets no whole secret out, and loses no other text", async (pieces, shown) => {
  const host = await hostHere(awkward, { env });
  expect(String((await host.tool("writes").start({ pieces }).collect()).stdout)).toBe(shown);
  expect(await host.callAsModel("writes", { pieces })).toBe(`[stdout]\n${pieces.join("").replace(KEY, "[secret]")}`);
});

test("a NUL byte in an output hides no secret from the search", async () => {
  const host = await hostHere(awkward, { env });
  const pieces = [`CITY=Lima\0SHOP=${KEY}\0\n`];
  expect(await host.callAsModel("writes", { pieces })).toBe("[stdout]\nCITY=Lima\0SHOP=[secret]\0\n");
});

test("a provider's reply loses its secrets", async () => {
  const echo = (await hostHere(awkward, { env })).provider("echo");
  expect(await echo.chat("any", [])).toMatchObject({ content: "Bad key [secret]" });
  expect(await echo.chatStructured("any", [], { name: "note", schema: {} })).toEqual({ note: "[secret]" });
});

const namesAmong = (names) => [...Object.keys(env), "GIVEN", "GOLEM_TOKEN"].filter((name) => names.includes(name));

test("a script gets only the secrets that its env names", async () => {
  const host = await hostHere(leaky, { env });
  const { stdout } = await host.call("script", { script: "compgen -e" });
  expect(namesAmong(stdout.split("\n"))).toEqual(["CITY", "NAMED_KEY", "PLAIN", "GIVEN"]);
});

test("an MCP server gets the ordinary variables, the settings that are not secret, and its own env", async () => {
  const dumping = (file, more) => ({ command: "sh", args: ["-c", `env > ${file}`], ...more });
  const servers = { a: dumping("a.txt", { env: { GIVEN: variable("SHOP") }, envFile: "a.env" }), b: dumping("b.txt") };
  const cwd = write(onlyServers(servers, { env: { SHOP: { secret: true }, CITY: {} } }), { "a.env": "PLAIN='a#b'" });
  await listHere(cwd, { env });
  const [a, b] = ["a.txt", "b.txt"].map((file) => readFileSync(join(cwd, file), "utf8"));
  expect([a, b].map((text) => namesAmong(text.match(/^\w+/gm)))).toEqual([["CITY", "PLAIN", "GIVEN"], ["CITY"]]);
  expect(a.split("\n")).toEqual(expect.arrayContaining([`GIVEN=${KEY}`, "PLAIN=a#b", `HOME=${process.env.HOME}`]));
});

const DOCUMENT = documentOf({ echo: ["get", "/echo"] });

test("the keys that an API echoes are hidden, wherever the request had them and whatever their variables are named", async () => {
  const url = await listen(({ url: path, headers }, response) =>
    response.writeHead(200, JSON_TYPE).end(JSON.stringify([path, headers["x-emby"], headers["notion-version"]])),
  );
  const settings = {
    baseUrl: `${url}/v3/${variable("A")}?appid=${variable("B")}&units=metric`,
    headers: { "X-Emby": `MediaBrowser Client="Golem", Token="${variable("C")}"`, "Notion-Version": "2022-06-28" },
  };
  const keys = { A: "9f86d081884c7d659a2f", B: "weather-42", C: "media-key-7" };
  const host = await hostHere(apiExtension(DOCUMENT, settings), { env: keys });
  expect(JSON.parse(await host.callAsModel("api_echo"))).toEqual([
    ...["/v3/[secret]/echo?appid=[secret]&units=metric", 'MediaBrowser Client="Golem", Token="[secret]"', "2022-06-28"],
  ]);
});

test("a document at a URL cannot send the headers to another origin", async () => {
  const url = await listen((request, response) => {
    const servers = [{ url: request.url === "/own" ? "/v1" : "http://127.0.0.1:9/v1" }];
    response.writeHead(200, JSON_TYPE).end(JSON.stringify({ ...DOCUMENT, servers }));
  });
  const list = (path, more) => {
    const settings = { spec: url + path, baseUrl: undefined, headers: { "X-Key": "a-key" }, ...more };
    return listHere(apiExtension(undefined, settings));
  };
  expect((await list("/own")).tools).toHaveProperty("api_echo");
  expect((await list("/other", { baseUrl: url })).tools).toHaveProperty("api_echo");
  await expect(list("/other")).rejects.toThrow(/would send your headers to "http:\/\/127.0.0.1:9\/v1.*Set "baseUrl"/);
});
