import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { extension, golem } from "./support/project.js";

const document = {
  openapi: "3.0.0",
  info: { title: "Pets", version: "1" },
  paths: {
    "/pets/{id}": {
      get: {
        operationId: "show",
        summary: "Show a pet.",
        parameters: [{ name: "id", in: "path", required: true, schema: { type: "integer", minimum: 10 } }],
        responses: { 200: { description: "A pet." } },
      },
    },
  },
};
const folder = extension(
  `import { writeFileSync } from "node:fs";
import { onStart, tool } from "golem-agent-sdk";
onStart(() => writeFileSync("hook-ran", ""));
export const tools = {
  /**
   * Convert a length.
   * @param value How many.
   */
  convert: (value: number, from: "km" | "mi", digits = 2, tags?: string[]) => value,
  stock: {
    /** Show \x1b[2Jan item. */
    show: (id: number) => id,
    add: tool({
      enabled: () => false,
      input: { type: "object", required: ["item"], properties: { item: { type: "object", required: ["name"], properties: { name: { type: "string", maxLength: 9 } } } } },
      run: () => 1,
    }),
  },
};`,
  {
    golem: {
      env: { API_KEY: { description: "A key.", required: true } },
      openapi: { pets: { spec: "./pets.json", baseUrl: "http://127.0.0.1:1" } },
    },
    files: { "pets.json": document },
  },
);
const help = (...words) => golem(["call", ...words, "--dir", folder]);

test("it shows a tool's arguments, with no hook and no setting", async () => {
  const { stdout, exitCode } = await help("convert", "5", "--help");
  expect([exitCode, existsSync(join(folder, "hook-ran"))]).toEqual([0, false]);
  expect(stdout).toBe(`Usage: golem call convert <value> <from> [digits] [tags...]

Convert a length.

Arguments, by position or as key=value:
  value   a number; required
          How many.
  from    one of "km", "mi"; required
  digits  a number; default: 2
  tags    an array, each item a string; optional

Example:
  golem call convert 1 km`);
});

test.each([
  [["stock", "add", "-h"], /\n {4}name {2}a string \(at most 9 characters\); required\n[\s\S]*'item={"name":"NAME"}'$/],
  [["--help", "pets", "show"], /Show a pet[\s\S]*id {2}an integer \(at least 10\); required[\s\S]*pets_show 10$/],
  [["stock", "--help"], /^Tools:\n {2}stock_show {2}Show \\u001b\[2Jan item\.\n\n/],
])("%j", async (words, shown) => {
  expect(await help(...words)).toMatchObject({ exitCode: 0, stdout: expect.stringMatching(shown) });
});

test.each([
  [["stock", "shwo", "7"], /unknown tool: stock_shwo\. Did you mean "stock_show"\?$/],
  [["zzz"], /unknown tool: zzz\.\nTools:\n {2}convert +Convert a length\.\n {2}pets_show/],
])("%j is no tool", async (words, shown) => {
  expect(await help(...words, "-h")).toMatchObject({ exitCode: 1, stdout: "", stderr: expect.stringMatching(shown) });
});

test("the example gives different values to two arguments with the same choices", async () => {
  const cwd = extension(
    'type Unit = "c" | "f";\nexport const tools = { convert: (from: Unit, to: Unit) => from + to };',
  );
  expect((await golem(["call", "convert", "--help"], { cwd })).stdout).toMatch(/golem call convert c f$/);
});
