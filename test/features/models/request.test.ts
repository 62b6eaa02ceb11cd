import { lowerRequest } from "golem-agent-sdk/models";
import { describe, expect, test } from "vitest";
import { object } from "../../support/awkward-schemas.js";
import { hostHere } from "../../support/in-process.js";
import { extension } from "../../support/project.js";
import { eventually } from "../../support/running.js";

const [system, user, assistant] = ["system", "user", "assistant"].map((role) => (content) => ({ role, content }));
const result = { role: "tool", content: "", tool_call_id: "c" };
const calling = (args, content = "") => ({
  ...assistant(content),
  tool_calls: [{ id: "c", type: "function", function: { name: "clock", arguments: args } }],
});
const NO_REPLY = assistant("(no reply)");

test.for([
  ["a sound conversation", [system("s"), user("a"), calling('{"a": 1}', "b"), result, assistant("c"), user("d")]],
  [
    "the memory request",
    [user("a"), assistant("b")],
    [user("a"), assistant("b"), user(expect.stringContaining("system message"))],
  ],
  ["blank messages", [system(""), user(" "), assistant("\n"), user("a")], [user("(empty)"), NO_REPLY, user("a")]],
  [
    "turns that died",
    [user("a"), user("b"), calling("{}"), result, user("c")],
    [user("a"), NO_REPLY, user("b"), calling("{}"), result, NO_REPLY, user("c")],
  ],
  ...["", '{"a":', "[]"].map((args) => [
    `the arguments ${args}`,
    [calling(args, "\n"), result],
    [calling("{}"), result],
  ]),
])("messages: %s", ([, messages, expected = messages]) => {
  const before = structuredClone(messages);
  expect(lowerRequest({ messages }, "openai")).toEqual({ messages: expected, tools: [] });
  expect(messages).toEqual(before);
});

test("what Gemini is not sent of a tool's schema is in the tool's description", () => {
  const tool = {
    name: "set",
    description: "Set.",
    parameters: { type: "object", additionalProperties: { type: "string" } },
  };
  expect(lowerRequest({ messages: [], tools: [tool] }, "gemini").tools[0].description).toBe(
    'Set. (additionalProperties: {"type":"string"})',
  );
});

describe("a provider", () => {
  const source = `// @ts-nocheck
import { Provider } from "golem-agent-sdk";
import { lowerRequest } from "golem-agent-sdk/models";
export class Lister extends Provider {
  chat = (target, messages, tools) => ({ content: lowerRequest({ messages, tools }, target).tools.map(({ name }) => name).join() });
}`;
  const folder = extension(source, {
    golem: { tools: undefined, provider: { id: "p", entrypoint: "./index.ts:Lister" } },
  });
  const named = (name, parameters = object({})) => ({ name, description: "", parameters });

  test("leaves out a tool that would fail the turn, and says so once", async () => {
    const host = await hostHere(folder);
    const tools = [named("fine"), named("2fa"), named("filter", object({ "a[b]": {} }))];
    const offered = async (target) => (await host.provider("p").chat(target, [user("a")], tools)).content;
    expect([await offered("anthropic"), await offered("anthropic"), await offered("gemini")]).toEqual([
      ...["fine,2fa", "fine,2fa"],
      "fine,filter",
    ]);
    await eventually(() =>
      expect(host.output().match(/the tool \w+ is left out, because \w+/g)).toEqual([
        "the tool filter is left out, because Anthropic",
        "the tool 2fa is left out, because Gemini",
      ]),
    );
  });

  test("warns of 129 tools, and not of 128", async () => {
    const host = await hostHere(folder);
    for (const length of [128, 129]) {
      await host.provider("p").chat(
        "openai",
        [user("a")],
        Array.from({ length }, (_, index) => named(`t${index}`)),
      );
    }
    await eventually(() => expect(host.output()).toMatch(/The model gets 129 tools.*"search"/));
    expect(host.output()).not.toContain("128 tools");
  });
});

test("a running extension warns of too many tools", async () => {
  const host = await hostHere(
    extension(`import { tool } from "golem-agent-sdk";
export const tools = Array.from({ length: 125 }, (_, index) => tool({ name: "t" + index, input: { type: "object" }, run: () => 1 }));`),
  );
  expect(host.output()).toMatch(/The model gets at least 129 tools.*"search"/);
});
