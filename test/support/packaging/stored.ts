import { chmodSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import BUILT from "../../fixtures/built-format-1.json";
import INSTALLED from "../../fixtures/installed-format-1.json";
import { ROOT, write } from "../project.js";

// The fixtures hold files as a release wrote them, by path. Users have such files, so a fixture is never made again.

export const RELEASE = "release-dfee5584";

export function storeBuilt(parent, files = BUILT) {
  const folder = write(join(parent, "node_modules/stored"), files);
  symlinkSync(ROOT, join(parent, "node_modules/golem-agent-sdk"));
  return folder;
}

export function withStoredInstall(user) {
  const folder = write(join(user.extensions, "stored"), INSTALLED);
  chmodSync(join(folder, ".venv/bin/python"), 0o755);
  storeBuilt(join(folder, RELEASE));
  return user;
}
