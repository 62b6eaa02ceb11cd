import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { inBoth, MODEL, registeredTwin, stopAll, TOOLS } from "./twins.js";

const MIB = 2 ** 20;
const user = (content) => [{ role: "user", content }];
const schema = { name: "city", strict: true, schema: { type: "object" } };
const greeter = { name: "greet", description: "", parameters: { type: "object" } };
const dish = { dish: "soup", count: 2, price: 1.5, hot: true };

const ok = (body) => ({ status: 200, type: "application/json", body });
const result = (text) => ok({ result: text });
const said = (content) => ok({ role: "assistant", content });
const failure = (status, message, rest) => ({
  ...ok({ error: { message: message instanceof RegExp ? expect.stringMatching(message) : message, ...rest } }),
  status,
});
const unsupported = (message) => failure(400, message, { code: "unsupported_format" });
const NOT_FOUND = failure(404, "not found");

let twins = {};
beforeAll(async () => {
  twins = await inBoth((language) => registeredTwin(language, [...TOOLS, ...MODEL]));
});
afterAll(stopAll);

const askBoth = (...request) => inBoth((language) => twins[language].ask(...request));
const both = (answer) => ({ python: answer, typescript: answer });

describe("both give the same answer to", () => {
  const call = { id: "call_1", type: "function", function: { name: "greet", arguments: '{"name":"Ada"}' } };
  const afterCall = [
    { role: "assistant", tool_calls: [call] },
    { role: "tool", content: "Hi", tool_call_id: "call_1" },
  ];

  test.for([
    ["a call", "/v1/tools/greet", { name: "Ada" }, result("Hello, Ada!")],
    ["any script", "/v1/tools/greet", { name: 'Зоя 李 🦊 "\n\\' }, result('Hello, Зоя 李 🦊 "\n\\!')],
    ["a trailing slash", "/v1/tools/greet/", { name: "Ada" }, result("Hello, Ada!")],
    ["a default", "/v1/tools/repeat", { text: "ab" }, result("abab")],
    ["a replaced default", "/v1/tools/repeat", { text: "ab", times: 3 }, result("ababab")],
    ["no arguments", "/v1/tools/ping", {}, result("pong")],
    ["an empty body", "/v1/tools/ping", "", result("pong")],
    ["a number as a result", "/v1/tools/parse", { text: "0" }, result("0")],
    ["a tool that throws", "/v1/tools/fail", { message: "no ink" }, failure(500, "no ink")],
    ["broken JSON for a tool", "/v1/tools/greet", '{"name":', failure(400, "invalid json")],
    ["an unknown route", "/v1/other", {}, NOT_FOUND],
    ["the tools' route with no name", "/v1/tools/", {}, NOT_FOUND],
    ["a chat", "/v1/chat", { model: "m", messages: user("hi") }, said("user:hi")],
    ["a message with no content", "/v1/chat", { model: "m", messages: afterCall }, said("assistant:|tool:Hi")],
    [
      "a chat that calls a tool",
      "/v1/chat",
      { model: "m", messages: user("Ada"), tools: [greeter] },
      ok({ role: "assistant", tool_calls: [call] }),
    ],
    ["a chat that throws", "/v1/chat", { model: "broken", messages: user("hi") }, failure(500, "out of credit")],
    ["broken JSON for a chat", "/v1/chat", "{", failure(400, "invalid json")],
    ["a list for a chat", "/v1/chat", [], failure(400, "invalid json")],
    ["null for a chat", "/v1/chat", "null", failure(400, "invalid json")],
    [
      "a structured chat",
      "/v1/chat/structured",
      { model: "m", messages: user("hi"), schema },
      ok({ data: { ...schema, asked: "hi" } }),
    ],
    [
      "a structured chat with no schema",
      "/v1/chat/structured",
      { model: "m", messages: user("hi") },
      ok({ data: { name: "", strict: false, schema: {}, asked: "hi" } }),
    ],
    ["an unsupported format", "/v1/chat/structured", { model: "plain" }, unsupported("this model has no schemas")],
    ["one with no message", "/v1/chat/structured", { model: "terse" }, unsupported("no json schema")],
    ["a text to embed", "/v1/embed", { model: "m", texts: ["abc"] }, ok({ vectors: [[3, 0.5]] })],
    ["nothing to embed", "/v1/embed", { model: "m", texts: null }, ok({ vectors: [] })],
    ["texts that are no list", "/v1/embed", { model: "m", texts: "abc" }, failure(400, "texts must be a list")],
  ])("%s", async ([, path, body, answer]) => {
    expect(await askBoth(path, body)).toEqual(both(answer));
  });

  test.for(["/v1/tools/greet", "/v1/chat", "/v1/other"])("a wrong or missing token at %s", async (path) => {
    for (const token of ["wrong", ""])
      expect(await askBoth(path, "", { token })).toEqual(both(failure(401, "unauthorized")));
  });

  test.for(["/v1/tools/ping", "/v1/tools", "/v1/chat"])("a GET of %s", async (path) => {
    expect(await askBoth(path, undefined, { method: "GET" })).toEqual(both(NOT_FOUND));
  });

  test.for([
    ["a chat, with no provider", TOOLS, "/v1/chat", NOT_FOUND],
    ["a structured chat, with no provider", TOOLS, "/v1/chat/structured", NOT_FOUND],
    ["texts, with no embed", ["--provider", "p=twin:ChatOnly"], "/v1/embed", NOT_FOUND],
    [
      "a schema, with only chat",
      ["--provider", "p=twin:ChatOnly"],
      "/v1/chat/structured",
      unsupported("no json schema"),
    ],
    ["a chat, with only embed", ["--provider", "p=twin:EmbedOnly"], "/v1/chat", NOT_FOUND],
  ])("%s", async ([, flags, path, answer]) => {
    const answers = await inBoth(async (language) => (await registeredTwin(language, flags)).ask(path, { model: "m" }));
    expect(answers).toEqual(both(answer));
  });
});

// docs/python.md lists those of these differences that an author would notice.
describe("they differ on purpose about", () => {
  test.for([
    ["a missing argument", "/v1/tools/greet", {}, failure(500, /missing 1 required/), failure(400, /name/)],
    [
      "an argument of the wrong type",
      "/v1/tools/greet",
      { name: ["Ada"] },
      result("Hello, ['Ada']!"),
      failure(400, /name.*string/),
    ],
    [
      "a number sent as text",
      "/v1/tools/repeat",
      { text: "a", times: "3" },
      failure(500, /can't multiply/),
      result("aaa"),
    ],
    [
      "null for an optional argument",
      "/v1/tools/repeat",
      { text: "a", times: null },
      failure(500, /NoneType/),
      result("aa"),
    ],
    [
      "an unknown argument",
      "/v1/tools/greet",
      { name: "Ada", ref: 1 },
      failure(500, /unexpected keyword/),
      failure(400, /ref is not an argument.*name$/),
    ],
    ["null as the arguments", "/v1/tools/ping", "null", failure(400, "invalid json"), result("pong")],
    ["a list as the arguments", "/v1/tools/greet", [], failure(400, "invalid json"), failure(400, /object/)],
    ["an unknown tool", "/v1/tools/gret", {}, NOT_FOUND, failure(404, /unknown tool: gret/)],
    [
      "the spacing of JSON results",
      "/v1/tools/order",
      dish,
      result('{"dish": "soup", "count": 2, "price": 1.5, "hot": true}'),
      result('{"dish":"soup","count":2,"price":1.5,"hot":true}'),
    ],
    ["a boolean result", "/v1/tools/parse", { text: "false" }, result("False"), result("false")],
    ["a null result", "/v1/tools/parse", { text: "null" }, result("None"), result("null")],
    ["no result", "/v1/tools/forget", {}, result("None"), result("ok")],
    ["an empty result", "/v1/tools/repeat", { text: "" }, result(""), result("ok")],
    ["a chat with no tools", "/v1/chat", { model: "inspect", messages: user("hi") }, said("None"), said("0 tools")],
    [
      "a message that is no object",
      "/v1/chat",
      { model: "m", messages: [...user("hi"), 7] },
      said("user:hi"),
      failure(400, "messages must be a list of objects"),
    ],
    [
      "a text that is no string",
      "/v1/embed",
      { model: "m", texts: [1234] },
      ok({ vectors: [[4, 0.5]] }),
      failure(400, "texts must be a list of strings"),
    ],
    [
      "a reply that is not the assistant's",
      "/v1/chat",
      { model: "impostor", messages: user("hi") },
      ok({ role: "user", content: "hello" }),
      failure(500, /role must be "assistant"/),
    ],
    [
      "too few vectors",
      "/v1/embed",
      { model: "lossy", texts: ["a"] },
      ok({ vectors: [] }),
      failure(500, /0 vectors for 1 texts/),
    ],
    [
      "the token in an error",
      "/v1/tools/fail",
      { message: "sent the-shared-token" },
      failure(500, "sent the-shared-token"),
      failure(500, /^sent (?!.*the-shared-token)/),
    ],
    [
      "deep nesting",
      "/v1/embed",
      `{"model":"m","extra":${"[".repeat(300)}${"]".repeat(300)}}`,
      ok({ vectors: [] }),
      failure(400, /nested deeper than 256/),
    ],
  ])("%s", async ([, path, body, python, typescript]) => {
    expect(await askBoth(path, body)).toEqual({ python, typescript });
  });

  test("a result longer than the host reads", async () => {
    const { python, typescript } = await askBoth("/v1/tools/repeat", { text: "a", times: 2 * MIB });
    expect(python.body.result).toHaveLength(2 * MIB);
    expect(Buffer.byteLength(JSON.stringify(typescript.body))).toBeLessThanOrEqual(MIB);
    expect(typescript.body.result).toMatch(/^a+\n.*shortened from 2097152 bytes/s);
  });
});
