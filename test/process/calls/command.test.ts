import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { extension, golem } from "../../support/project.js";

const cwd = extension(
  `import { pipeline } from "node:stream/promises";
import { tool, type ToolContext, toolset } from "golem-agent-sdk";
export const tools = toolset([toolset({ deleteInvoice: (id: number) => "deleted " + id }, { search: "crm" }), {
  backUp({ progress }: ToolContext) {
    progress(0 / 0);
    progress(1, 3, "with " + process.env.KEY);
    progress(3, 3);
    return "copied";
  },
  copy: tool({
    input: { type: "object" },
    streams: { stdin: "required", stdout: true },
    run: (_, { stdin, stdout }) => pipeline(stdin, stdout),
  }),
  chatty: tool({
    input: { type: "object" },
    streams: { stdout: true, stderr: true },
    run: (_, { stdout, stderr }) => (stdout.write("out"), stderr.write("err"), 7),
  }),
}]);`,
  { golem: { env: { KEY: { secret: true, default: "sesame" } } } },
);

test("golem call connects the streams to its own, and shows progress, with no secret, apart from the result", async () => {
  const input = Buffer.from([0, 27, 255, 10]);
  const copied = await golem(["call", "copy"], { cwd, input, encoding: "buffer", stripFinalNewline: false });
  expect(Buffer.from(copied.stdout)).toEqual(input);
  expect(await golem(["call", "chatty"], { cwd })).toMatchObject({ stdout: "out\n7", stderr: "err" });
  const { stdout, stderr } = await golem(["call", "backUp"], { cwd });
  expect([stdout, stderr.match(/progress.*/g)]).toEqual(["copied", ["progress 1/3: with [secret]", "progress 3/3"]]);
});

test("golem call and golem generate reach the tools behind a search by their own names", async () => {
  expect((await golem(["call", "deleteInvoice", "id=3"], { cwd })).stdout).toBe("deleted 3");
  await golem(["generate", ".", "--out", "client.ts"], { cwd });
  expect(readFileSync(join(cwd, "client.ts"), "utf8")).toContain('("deleteInvoice")');
});
