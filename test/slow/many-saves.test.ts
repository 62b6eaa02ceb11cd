import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bytesIn, data, MB } from "../support/cache-size.js";
import { precompiled } from "../support/in-process.js";
import { extension, write } from "../support/project.js";
import { dev, eventually } from "../support/running.js";

test("the cache is bounded under dev, and a running call still finds the module that it imports late", async () => {
  const slow = `import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import data from "./data.json";
export const tools = {
  value: () => data.version,
  async late() { console.log("begun"); while (!existsSync("go")) await sleep(20); return (await import("./late.js")).word; },
};`;
  const cwd = extension(slow, {
    files: { "node_modules/.keep": "", ...data(0), "late.ts": 'export const word = "first";' },
  });
  const { say, shows } = await dev(await precompiled(cwd));
  const becomes = (text) => eventually(async () => expect(await say("value")).toBe(text));
  write(cwd, data(1));
  await becomes("1");
  const late = say("late");
  await shows("begun");
  for (let version = 2; version <= 10; version++) {
    // While a call runs, only the script's save brings on a reload, so it comes last.
    write(cwd, { ...data(version), "late.ts": `export const word = "v${version}";` });
    await becomes(String(version));
  }
  const cache = join(cwd, "node_modules/.cache/golem");
  const session = readdirSync(cache).find((name) => name.startsWith("dev-"));
  expect(bytesIn(join(cache, session))).toBeLessThan(7 * MB);
  write(cwd, { go: "" });
  expect(await late).toBe("first");
});
