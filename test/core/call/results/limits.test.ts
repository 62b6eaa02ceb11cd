import { existsSync, readdirSync, readFileSync, statSync, truncateSync, utimesSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterAll, describe, expect, test } from "vitest";
import { hostHere, listHere, startHostHere } from "../../../support/in-process.js";
import { extension, write } from "../../../support/project.js";

const BYTES = [137, 80, 78, 71, 0, 255];
const host = await startHostHere({
  extensions: [
    extension(`import { bash, tool, ToolError, toolset } from "golem-agent-sdk";
const bytes = new Uint8Array(${JSON.stringify(BYTES)});
const png = () => new Blob([bytes], { type: "image/png" });
const data = Buffer.from(bytes).toString("base64");
const rows = (count: number) => ({ total: count, rows: Array.from({ length: count }, (_, id) => ({ id, name: "row " + id })) });
export const tools = toolset({
  png,
  response: () => new Response(bytes, { headers: { "content-type": "application/pdf" } }),
  untyped: () => new Blob([bytes]),
  named: () => new File([bytes], "../../my $(report).xlsx", { type: "application/zip" }),
  list: () => ["The chart:", png(), new Blob(["a note"])],
  nested: async () => ({ title: "Sales", chart: png() }),
  rows,
  text: (count: number) => "é😀".repeat(count),
  roomy: tool({ maxResult: 100_000, run: (count: number) => rows(count) }),
  formatted: tool({ run: () => 1, format: () => "x".repeat(5000) }),
  fails: () => { throw new ToolError("y".repeat(5000)); },
  leaks: () => { throw new ToolError((process.env.GOLEM_TOKEN + " ").repeat(500)); },
  bash: bash(),
  mcp: () => ({ content: [{ type: "text", text: "Here." }, { type: "image", mimeType: "image/png", data }] }),
  mcpError: async () => ({ content: [{ type: "text", text: "No stock." }], structuredContent: { left: 0 }, isError: true }),
  mail: () => ({ to: ["a", "b", "c"], body: "x".repeat(5000) }),
  page: () => ({ content: [] }),
  message: () => ({ role: "assistant", content: [{ type: "text", text: "Hi" }] }),
}, { maxResult: 1000 });`),
  ],
});
afterAll(() => host.close());

const pathIn = (text) => /saved as (.*?)\]/.exec(text)[1];

describe("binary content", () => {
  test.each([
    ["png", "[image/png, 6 bytes, saved as FILE.png]"],
    ["response", "[application/pdf, 6 bytes, saved as FILE.pdf]"],
    ["untyped", "[application/octet-stream, 6 bytes, saved as FILE.bin]"],
    ["named", "[application/zip, 6 bytes, saved as FILE-.._.._my_report_.xlsx]"],
    ["list", "The chart:\n[image/png, 6 bytes, saved as FILE.png]\na note"],
    ["nested", '{"title":"Sales","chart":"[image/png, 6 bytes, saved as FILE.png]"}'],
    ["mcp", "Here.\n[image/png, 6 bytes, saved as FILE.png]"],
  ])("from %s is saved in the state folder, for the user alone", async (name, expected) => {
    const text = await host.callAsModel(name);
    const [before, after] = text.split(/(?:\n|\\n)\[To send it to the user, put a Markdown link .*? reply\]/);
    const shown = (before + after).replace(join(host.stateDir, "sample/results/"), "");
    expect(shown.replace(/[0-9a-f]{16}/, "FILE")).toBe(expected);
    expect([[...readFileSync(pathIn(text))], statSync(pathIn(text)).mode & 0o777]).toEqual([BYTES, 0o600]);
  });

  test("reaches a typed caller as bytes", async () => {
    expect(await host.call("nested")).toEqual({ title: "Sales", chart: Buffer.from(BYTES) });
  });
});

describe("maxResult", () => {
  test("leaves a result that fits, and gives valid JSON, counted, for one that does not", async () => {
    expect(JSON.parse(await host.callAsModel("rows", { count: 3 })).rows).toHaveLength(3);
    const text = await host.callAsModel("rows", { count: 500 });
    const { total, rows } = JSON.parse(text.split("\n")[0]);
    expect([total, rows[0], rows.at(-1)]).toEqual([
      500,
      { id: 0, name: "row 0" },
      `… ${501 - rows.length} more of 500`,
    ]);
    expect(Buffer.byteLength(text)).toBeLessThanOrEqual(1000);
    expect(JSON.parse(readFileSync(pathIn(text), "utf8"))).toEqual(await host.call("rows", { count: 500 }));
  });

  test("saves all of a result that the host could not read, and cuts no character in half", async () => {
    const text = await host.callAsModel("text", { count: 2_000_000 });
    expect(text).toMatch(/^(é😀)+é?\n.*\n\[shortened from 12000000 bytes; all of it is saved as .*\.txt\]$/u);
    expect(statSync(/the exact text is in (.+)\]/.exec(text)[1]).size).toBe(12_000_000);
  });

  test("keeps the short lists beside a long string", async () => {
    expect(await host.callAsModel("mail")).toMatch(/^\{"to":\["a","b","c"\],"body":"x+…"\}\n/);
  });

  test("of a tool goes before its set's", async () => {
    expect(JSON.parse(await host.callAsModel("roomy", { count: 500 })).rows).toHaveLength(500);
  });

  test.each([
    ["formatted", {}, /^x+\n/],
    ["fails", {}, /^error: y+\n/],
    ["bash", { script: "seq 5000" }, /^\{"exitCode":0,"stdout":"1.*…","stderr":""\}\n/],
  ])("covers %s", async (name, args, start) => {
    const text = await host.callAsModel(name, args);
    expect([text, text.length < 1010, statSync(pathIn(text)).size >= 5000]).toEqual([
      expect.stringMatching(start),
      true,
      true,
    ]);
  });

  test("keeps no secret of an error, in its start or in its file", async () => {
    const text = await host.callAsModel("leaks");
    expect(readFileSync(pathIn(text), "utf8")).toBe("[secret] ".repeat(500));
    expect("error: ".concat("[secret] ".repeat(500)).startsWith(text.split("\n")[0])).toBe(true);
  });

  test.each([
    ["toolset([], { maxResult: 0 })", "`maxResult` must be a number of bytes"],
    ['tool({ maxResult: "32kB" as never, run() {} })', "`maxResult` must be a number of bytes"],
    ['toolset([], { search: "a b" })', "`search` must be a name"],
  ])("%s is refused", async (code, message) => {
    const cwd = extension(`import { tool, toolset } from "golem-agent-sdk";\nexport const tools = ${code};`);
    await expect(listHere(cwd)).rejects.toThrow(message);
  });
});

test("with no maxResult, the host's model gets 32,000 bytes, and the rest in lines that its read tool can page", async () => {
  const own = await hostHere(
    extension(`const rows = Array.from({ length: 20_000 }, (_, id) => '{"id":1234567890123456' + (10_000 + id) + ',"name":"a, \\\\"b"}');
export const tools = { json: () => "[" + rows + "]", line: () => "語".repeat(300_000), lines: () => "A line.\\r\\n".repeat(100_000), fits: () => "x".repeat(32_000) };`),
  );
  for (const name of ["json", "line", "lines"]) {
    const [text, whole] = [await own.callAsModel(name), await own.call(name)];
    const saved = readFileSync(pathIn(text), "utf8");
    expect([whole.length >= 300_000, Buffer.byteLength(text) <= 32_000]).toEqual([true, true]);
    expect(saved.split("\n").filter((line) => Buffer.byteLength(line) > 32_000)).toEqual([]);
    expect(saved.replaceAll("\n", "") === whole.replaceAll("\n", "")).toBe(true);
    if (name === "json") expect(JSON.parse(saved)).toHaveLength(20_000);
    if (name === "lines") expect(saved === whole).toBe(true);
    expect(text.includes("the exact text is in")).toBe(name === "line");
  }
  expect(await own.callAsModel("fits")).toHaveLength(32_000);
});

test("a long result that cannot be saved is cut, and is no failure", async () => {
  const own = await hostHere(extension('export const tools = { long: () => "x".repeat(50_000) };'));
  write(own.stateDir, { "sample/results": "a file in the folder's place" });
  expect(await own.callAsModel("long")).toMatch(/^x{31000,}\n\[truncated: the full text is 50000 bytes\]$/);
});

test("saved files are cleared by age and by total size, the oldest first", async () => {
  const folder = dirname(pathIn(await host.callAsModel("png")));
  const before = readdirSync(folder);
  function plant(name, days, megabytes) {
    const [file, time] = [join(folder, name), new Date(Date.now() - days * 86_400_000)];
    writeFileSync(file, "");
    truncateSync(file, megabytes * 2 ** 20);
    utimesSync(file, time, time);
    return file;
  }
  const [stale, older] = [plant("stale", 8, 0), plant("older", 6, 150)];
  await host.callAsModel("png");
  expect([existsSync(stale), existsSync(older)]).toEqual([false, true]);
  plant("newer", 5, 150);
  await host.callAsModel("png");
  expect(readdirSync(folder)).toEqual([...before, "newer"]);
});

test("MCP's own failure is a failure, with its payload, and data that only looks like its result stays data", async () => {
  expect(await host.callAsModel("mcpError")).toBe("error: No stock.");
  await expect(host.call("mcpError")).rejects.toMatchObject({ kind: "failed", payload: { left: 0 } });
  expect(await host.callAsModel("page")).toBe('{"content":[]}');
  expect(JSON.parse(await host.callAsModel("message")).role).toBe("assistant");
});
