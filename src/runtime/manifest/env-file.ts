import { createRequire } from "node:module";
import { join } from "node:path";
import { readText } from "./package-json.js";
import type { Environment } from "./settings.js";
import { givenStateRoot } from "./state-root.js";

/** The folder's `.env` under the real environment, which wins. */
export function environmentOf(folder: string): Environment {
  // The extension runs in its own folder, where a relative path from the command line would mean something else.
  const stateRoot = givenStateRoot();
  return {
    ...readEnvFile(folder),
    ...process.env,
    ...(stateRoot && { GOLEM_STATE_DIR: stateRoot }),
  };
}

export function readEnvFile(folder: string): Environment {
  const text = readText(join(folder, ".env"));
  if (!text) return {};
  // Node 20's own parser silently loses the setting that follows a line of spaces.
  const require = createRequire(import.meta.url);
  return (require("dotenv") as typeof import("dotenv")).parse(text);
}
