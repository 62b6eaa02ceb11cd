import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { golemHere } from "../../support/cli-here.js";
import { extension, ROOT } from "../../support/project.js";

const cwd = extension("export const tools = { ping: () => 1 };");
const run = (...args) => golemHere(args, { cwd });

test("--version, and --help with examples", async () => {
  expect((await run("--version")).stdout).toBe(JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8")).version);
  expect(await run("--help")).toMatchObject({
    exitCode: 0,
    stdout: expect.stringMatching(/Examples:\n {2}golem new/),
  });
  expect((await run("call", "--help")).stdout).toMatch(/Examples:\n {2}golem call/);
});

test.each([
  [["lsit"], /unknown command "lsit".*"list"/],
  [["--tool", "a:b"], /unknown option '--tool'[\s\S]*--tools/],
  [["--provider", "mod:Class"], /--provider must be id=module:Class/],
  [["--name", "a", "--name", "b"], /given twice/],
  [["--name"], /argument missing/],
  [["call"], /missing required argument/],
  [["start", "--inspect=0.0.0.0:9229"], /0 to 65535/],
  [["dev", "--port", "http"], /0 to 65535/],
  [["dev", "--model", "gpt"], /provider:model/],
])("%j is wrong usage", async (args, message) => {
  expect(await run(...args)).toMatchObject({ exitCode: 2, stdout: "", stderr: expect.stringMatching(message) });
});
