import { mkdirSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { readSettingsFile, settingsFileIn } from "../../../src/installed/settings-file.js";
import { changesBetween } from "../../../src/toolchain/packaging/install/changes.js";
import { storeSettings, withSettings } from "../../../src/toolchain/packaging/install/config.js";
import { withoutCredentials } from "../../../src/toolchain/packaging/install/provenance.js";
import { temporaryFolder } from "../../support/project.js";

const named = (names) => names?.map((name) => ({ name }));
const tried = ({ registered = [], all, settings = {}, lacked }) => ({
  capabilities: { tools: named(registered) },
  tools: named(all),
  settings,
  lacked,
});
const SEARCH = ["shop_search", "shop_call"];
const KEY = { KEY: {} };

test.each([
  ["behind a search", { registered: SEARCH, all: ["a", "b"] }, { registered: SEARCH, all: ["b", "c"] }, ["c"], ["a"]],
  ["that an earlier release did not list", { registered: SEARCH }, { registered: SEARCH, all: ["a"] }, [], []],
  ["that went behind a search", { registered: ["a", "b"] }, { registered: SEARCH, all: ["a"] }, SEARCH, ["b"]],
  ["of a server that needed a login", { all: ["a", "wiki_b"] }, { all: ["a", "c"], lacked: ["wiki"] }, ["c"], []],
  ["of a server that failed the time before", { all: [], lacked: ["wiki"] }, { all: ["wiki_b"] }, [], []],
  ["that need a setting", { all: ["a"], settings: KEY }, { all: [], settings: KEY, lacked: ["KEY"] }, [], []],
  ["where both trials lacked the same", { all: ["a"], lacked: ["wiki"] }, { all: [], lacked: ["wiki"] }, [], ["a"]],
  ["beside a new setting", { all: ["a"] }, { all: [], settings: KEY, lacked: ["KEY"] }, [], ["a"]],
])("an upgrade's changes to tools %s", (_, before, after, added, removed) => {
  expect(changesBetween(tried(before), tried(after)).tools).toEqual({ added, removed });
});

test("with no trial, only the settings are compared", () => {
  expect(changesBetween(tried({ all: ["a"], settings: KEY }), { settings: { CITY: {} } })).toEqual({
    tools: null,
    settings: { added: ["CITY"], removed: ["KEY"] },
    untried: [],
  });
});

test.each([
  [
    "git+https://me:hunter2@git.example/a.git#0a1b2c3d4e5f6a7b8c9d",
    "git+https://[secret]@git.example/a.git#0a1b2c3d4e5f6a7b8c9d",
  ],
  ["git+https://token@git.example/a.git", "git+https://[secret]@git.example/a.git"],
  ["https://files.example/a.tgz?token=abc123xyz", "https://files.example/a.tgz?token=[secret]"],
  ["git+ssh://git@git.example/a.git", "git+ssh://git@git.example/a.git"],
  ["https://registry.example/@acme/a/-/a-1.0.0.tgz", "https://registry.example/@acme/a/-/a-1.0.0.tgz"],
])("the source %s is shown as %s", (spec, shown) => {
  expect(withoutCredentials(spec, { source: { spec }, trial: true })).toBe(shown);
});

test("settings that came with a source are taken back when the install fails", async () => {
  const root = temporaryFolder();
  vi.stubEnv("GOLEM_STATE_DIR", root);
  onTestFinished(() => void vi.unstubAllEnvs());
  await storeSettings("a", new Map([["KEY", "old"]]));
  const stored = () => Object.fromEntries(readSettingsFile(settingsFileIn(`${root}/a`)));
  const given = new Map(Object.entries({ KEY: "new", OTHER: "new" }));
  await expect(withSettings("a", given, () => mkdirSync(root))).rejects.toThrow("EEXIST");
  expect(stored()).toEqual({ KEY: "old" });
  await withSettings("a", given, () => expect(stored()).toEqual({ KEY: "new", OTHER: "new" }));
});
