import { lowerRequest, withoutThinking } from "golem-agent-sdk/models";
import { describe, expect, test } from "vitest";
import { object } from "../../support/awkward-schemas.js";
import { hostHere } from "../../support/in-process.js";
import { extension } from "../../support/project.js";
import { eventually } from "../../support/running.js";

const [system, user, assistant] = ["system", "user", "assistant"].map((role) => (content) => ({ role, content }));
const result = { role: "tool", content: "", tool_call_id: "call00001" };
const calling = (args, content = "") => ({
  ...assistant(content),
  tool_calls: [{ id: "call00001", type: "function", function: { name: "clock", arguments: args } }],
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

test("every call gets an id that any server takes, which its result has too and which stays from round to round", () => {
  const given = [
    [`call_${"x".repeat(41)}`, "functions.clock:0"],
    ["call_0", "call_0"],
    ["call_0", "AbCdEf123"],
    ["AbCdEf123"],
  ];
  const messages = given.flatMap((ids) => [
    { ...assistant(""), tool_calls: ids.map((id) => ({ ...calling("{}").tool_calls[0], id })) },
    ...ids.map((id) => ({ ...result, tool_call_id: id })),
  ]);
  const lowered = lowerRequest({ messages }, "openai").messages;
  const ids = lowered.flatMap(({ tool_calls = [] }) => tool_calls.map(({ id }) => id));
  expect([...new Set(ids)]).toEqual(Array(7).fill(expect.stringMatching(/^[A-Za-z\d]{9}$/)));
  expect(lowered.flatMap(({ tool_call_id }) => tool_call_id ?? [])).toEqual(ids);
  expect(lowerRequest({ messages: messages.slice(0, 6) }, "openai").messages).toEqual(lowered.slice(0, 6));
});

test.for([
  ["<think>They greet me.</think>Good morning.", "Good morning."],
  ["\n<think>\n\n</think>\n\n<thinking>More.</thinking> Good morning.", "Good morning."],
  ["[THINK]Hm.[/THINK]Good morning.", "Good morning."],
  ["They greet me.\r\n</think>\r\n\r\nGood morning.", "Good morning."],
  ["<think>They greet me, and", ""],
  ["  Write <think>…</think> around it."],
  ["It ends with </think> there."],
  ["Like this:\n```\n</think>\n```"],
])("the reply %j without its thinking", ([reply, expected = reply]) => {
  expect(withoutThinking(reply)).toBe(expected);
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
