import { join } from "node:path";
import { parse } from "dotenv";
import { readText } from "./package-json.js";
import type { Environment } from "./settings.js";

/** The folder's `.env` under the real environment, which wins. */
export function environmentOf(folder: string): Environment {
  // Node 20's own parser silently loses the setting that follows a line of spaces.
  return { ...parse(readText(join(folder, ".env")) ?? ""), ...process.env };
}
