import { homedir } from "node:os";
import { join, resolve } from "node:path";
import type { Environment } from "./settings.js";

/** No shell has expanded a `~` that comes from a config file or from `.env`. */
export function fullPath(path: string): string {
  return resolve(path.replace(/^~(?=$|[\\/])/, () => homedir()));
}

/** `GOLEM_STATE_DIR` as a full path. */
export function givenStateRoot(environment: Environment = process.env): string | undefined {
  const given = environment.GOLEM_STATE_DIR?.trim();
  return given ? fullPath(given) : undefined;
}

/** For an extension in real use. */
export function userStateRoot(): string {
  return join(homedir(), ".golem", "extension-state");
}

/** For an extension that its author is trying out. */
export function projectStateRoot(folder: string): string {
  return join(folder, ".golem");
}
