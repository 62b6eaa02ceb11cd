import { existsSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { startHostHere } from "../../support/in-process.js";
import { extension } from "../../support/project.js";
import { gone } from "../../support/running.js";
import { stubbornFamily } from "../../support/stubborn-family.js";

const SOURCE = `import { bash, type Integer, program } from "golem-agent-sdk";
export const tools = [
  bash(),
  bash({ name: "brief", maxOutput: 10 }),
  /** Print words. */
  program({ name: "print", command: "printf", args: (word: string, width: Integer = 1) => [\`%\${width}s\`, word] }),
  program({ name: "upper", command: "tr", args: ["a-z", "A-Z"], streams: { stdin: true, stdout: true } }),
  program({ name: "absent", command: "no-such-program" }),
];`;

const folder = extension(SOURCE);
const host = await startHostHere({ extensions: [folder] });
afterAll(() => host.close());

test("arguments never meet a shell", async () => {
  const word = "$(touch made) `touch made` ; 'x' *";
  expect(await host.call("print", { word })).toEqual({ exitCode: 0, stdout: word, stderr: "" });
  expect(existsSync(join(folder, "made"))).toBe(false);
  expect(await host.call("print", { word: "a", width: 3 })).toMatchObject({ stdout: "  a" });
  await expect(host.call("print", { word: "a\0b" })).rejects.toMatchObject({ kind: "invalid_input" });
});

test("the schema comes from args", () => {
  expect(host.registrations()[0].tools.find(({ name }) => name === "print")).toMatchObject({
    description: "Print words.",
    parameters: { properties: { width: { type: "integer", default: 1 } }, required: ["word"] },
  });
});

test("a non-zero exit is a result, and a missing program or folder is an error", async () => {
  expect(await host.call("bash", { script: "echo no >&2; exit 3" })).toEqual({
    exitCode: 3,
    stdout: "",
    stderr: "no\n",
  });
  expect(await host.call("bash", { script: "kill -9 $$" })).toMatchObject({ exitCode: 137 });
  await expect(host.call("absent")).rejects.toThrow("cannot start no-such-program: it is not installed");
  await expect(host.call("bash", { script: "true", cwd: "nowhere" })).rejects.toThrow("no such folder");
});

test("output is bounded", async () => {
  expect(await host.call("brief", { script: "head -c 5000000 /dev/zero | tr '\\0' a" })).toMatchObject({
    stdout: "aaaaaaaaaa\n[truncated: the full output is 5000000 bytes]",
  });
});

test("declared streams are the program's own", async () => {
  const { stdout, result } = await host.tool("upper").start({}, { stdin: "abc" }).collect();
  expect([String(stdout), result.exitCode]).toEqual(["ABC", 0]);
});

test("a script that is too long for the system is refused in one line", async () => {
  expect(await host.callAsModel("bash", { script: `#${"x".repeat(3_000_000)}` })).toBe(
    "error: cannot start bash: its arguments are longer than the system allows. Pass less at a time",
  );
});

test("a program does not get the token", async () => {
  const { stdout } = await host.call("bash", { script: "env" });
  expect(stdout).toContain("PATH=");
  expect(stdout).not.toContain(host.token);
});

test("what a script leaves in the background ends with the call", async () => {
  const { stdout } = await host.call("bash", { script: "sleep 600 & echo $!" });
  expect(stdout).toMatch(/^\d+\n$/);
  await gone(Number(stdout));
});

test("cancelling ends the whole process group", async () => {
  const { args, pids } = stubbornFamily();
  const run = host.tool("bash").start(args);
  const family = await pids();
  run.cancel();
  await expect(run.wait()).rejects.toMatchObject({ kind: "cancelled" });
  await gone(...family);
});

test("so does the time limit", async () => {
  const { args, pids } = stubbornFamily();
  await expect(host.call("bash", { ...args, timeout: 3 })).rejects.toMatchObject({ kind: "timeout" });
  await gone(...(await pids()));
});
