import { describe, expect, test } from "vitest";
import { AWKWARD, object } from "../../support/awkward-schemas.js";
import { extension, golem, toolsOf } from "../../support/project.js";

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

  test("warns of too many tools, and shows ten findings of a kind", async () => {
    const cwd = many(125, AWKWARD.map);
    const crowded = /The model gets at least 129 tools.*"search"/;
    const lines = (await golem(["list"], { cwd })).stderr.split("\n");
    expect([lines[0], lines.length, lines.at(-1)]).toEqual([
      expect.stringMatching(crowded),
      12,
      "note: and 115 more of this kind.",
    ]);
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
