import { lowerRequest } from "golem-agent-sdk/models";
import { describe, expect, test } from "vitest";
import { AWKWARD, object } from "../../support/awkward-schemas.js";
import { extension, golem, toolsOf } from "../../support/project.js";
import { eventually, hostFor } from "../../support/running.js";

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
    const host = await hostFor(folder);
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
    const host = await hostFor(folder);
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

describe("golem list", () => {
  const withSchemas = (schemas) =>
    extension(`// @ts-nocheck
import { tool } from "golem-agent-sdk";
export const tools = Object.fromEntries(
  Object.entries(${JSON.stringify(schemas)}).map(([name, input]) => [name, tool({ description: "A tool.", input, run: () => 1 })]),
);`);
  const many = (length, schema) =>
    withSchemas(Object.fromEntries(Array.from({ length }, (_, index) => [`t${index}`, schema])));

  test("shows what each tool costs, and is silent about what can be lowered", async () => {
    const cwd = withSchemas({ small: object({}), large: AWKWARD.unanchored });
    const { stdout, stderr } = await golem(["list"], { cwd });
    const [small, large] = Object.values(await toolsOf(cwd)).map((tool) => Math.ceil(JSON.stringify(tool).length / 4));
    expect(stdout.match(/.*about \d+ tokens.*/g)).toEqual([
      `  about ${small} tokens`,
      `  about ${large} tokens`,
      `2 tools: about ${small + large} tokens in every request to the model.`,
    ]);
    expect(stderr).toBe("");
  });

  test("warns about what cannot be lowered", async () => {
    const cwd = withSchemas({
      tree: AWKWARD.recursiveRoot,
      map: AWKWARD.map,
      odd: object({ "a b": { type: "string" } }),
    });
    const { stderr, exitCode } = await golem(["list"], { cwd });
    expect([exitCode, ...stderr.split("\n")]).toEqual([
      0,
      expect.stringMatching(/^warning: tool tree has a recursive.*Gemini and llama.cpp at children\[\]\.children\[\]/),
      expect.stringMatching(/^warning: tool odd cannot be offered to Anthropic: the name "a b" must be/),
      "note: tool map cannot be offered to OpenAI's strict mode: value takes keys that are not listed.",
    ]);
  });

  test("warns of too many tools, as a running extension does, and shows ten findings of a kind", async () => {
    const cwd = many(125, AWKWARD.map);
    const crowded = /The model gets at least 129 tools.*"search"/;
    const lines = (await golem(["list"], { cwd })).stderr.split("\n");
    expect([lines[0], lines.length, lines.at(-1)]).toEqual([
      expect.stringMatching(crowded),
      12,
      "note: and 115 more of this kind.",
    ]);
    const host = await hostFor(cwd);
    await eventually(() => expect(host.output()).toMatch(crowded));
    expect((await golem(["list"], { cwd: many(124, object({})) })).stderr).toBe("");
  });
});

test("golem dev warns when several extensions together have too many tools", async () => {
  const folders = ["a", "b"].map((name) =>
    extension(
      `import { tool } from "golem-agent-sdk";
export const tools = Array.from({ length: 63 }, (_, index) => tool({ name: "${name}" + index, input: { type: "object" }, run: () => 1 }));`,
      { name },
    ),
  );
  expect((await golem(["dev", ...folders], { input: "" })).stderr).toMatch(
    /warning: The model gets 130 tools.*"search"/,
  );
});
