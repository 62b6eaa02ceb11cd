import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { KEEPS_DATA } from "../support/hooks.js";
import { hostHere } from "../support/in-process.js";
import { extension, temporaryFolder } from "../support/project.js";

const folder = extension(KEEPS_DATA);

test("dataDir makes the folders that lead to a path, and refuses one outside", async () => {
  const host = await hostHere(folder);
  const data = join(host.stateDir, "sample/data");
  expect(await host.call("path", { parts: ["a b", "..c", "d.txt"] })).toBe(join(data, "a b/..c/d.txt"));
  expect(readdirSync(join(data, "a b/..c"))).toEqual([]);
  for (const parts of [[".."], ["a", "../../settings.env"], [temporaryFolder()]]) {
    expect(await host.callAsModel("path", { parts })).toContain("is outside the data folder");
  }
});

test("the kit keeps away from the state folder that the shell names", async ({ onTestFinished }) => {
  const live = temporaryFolder();
  vi.stubEnv("GOLEM_STATE_DIR", live);
  onTestFinished(() => void vi.unstubAllEnvs());
  expect(await (await hostHere(folder)).call("hooks")).toBe("start ");
  expect(readdirSync(live)).toEqual([]);
});

test("the kit leaves a state folder that it was given", async () => {
  const GOLEM_STATE_DIR = temporaryFolder();
  await (await hostHere(folder, { env: { GOLEM_STATE_DIR } })).close();
  expect(readdirSync(join(GOLEM_STATE_DIR, "sample/data"))).toEqual(["hooks.txt"]);
});
