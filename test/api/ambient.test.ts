import { join } from "node:path";
import { dataDir } from "golem-agent-sdk";
import { expect, onTestFinished, test, vi } from "vitest";
import { createExtension, setMainExtension } from "../../dist/internal.js";
import { temporaryFolder } from "../support/project.js";

test("a script that golem did not start may set its state folder after its imports", () => {
  setMainExtension(createExtension({ name: "" }));
  const before = dataDir();
  const root = temporaryFolder();
  vi.stubEnv("GOLEM_STATE_DIR", root);
  onTestFinished(() => vi.unstubAllEnvs());
  expect(before).toContain("golem-state-");
  expect(dataDir()).toBe(join(root, "extension", "data"));
});
