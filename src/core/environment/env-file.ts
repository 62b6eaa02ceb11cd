import { join } from "node:path";
import { SetupError } from "../protocol/errors.js";
import { lazyRequire } from "../util/lazy-require.js";
import { readText } from "./package-json.js";
import type { Environment } from "./settings.js";
import { givenStateRoot } from "./state-root.js";

const ASSIGNMENT = /^\s*(?:export\s+)?([\w.-]+)\s*=\s*(.*)$/;

/** The folder's `.env` under the real environment, which wins. */
export function environmentOf(folder: string): Environment {
  // The extension runs in its own folder, where a relative path from the command line would mean something else.
  const stateRoot = givenStateRoot();
  return {
    ...readEnvFile(join(folder, ".env")),
    ...process.env,
    ...(stateRoot && { GOLEM_STATE_DIR: stateRoot }),
  };
}

/** The variables in a file of the .env kind. It throws for a line that would be read as other than it looks. */
export function readEnvFile(file: string): Environment {
  const text = readText(file);
  if (!text) return {};
  // Node 20's own parser silently loses the setting that follows a line of spaces.
  const variables = lazyRequire<typeof import("dotenv")>("dotenv").parse(text);
  for (const [index, line] of text.split(/\r\n?|\n/).entries()) {
    const [, name = "", written = ""] = ASSIGNMENT.exec(line) ?? [];
    const problem = Object.hasOwn(variables, name) && misreading(written, variables[name] as string);
    // The line may hold a secret, so it is not quoted.
    if (problem) throw new SetupError(`${file}:${index + 1}: the value of ${name} ${problem}`);
  }
  return variables;
}

/** How dotenv's reading of a value differs from what was written, with the fix. */
function misreading(written: string, value: string): string | undefined {
  const isQuoted = /^["'`]/.test(written);
  if (!isQuoted && written.startsWith(`${value}#`) && !/^#(\s|$)/.test(written))
    return 'would be cut at its "#". Put the value in single quotes, or a space before a comment.';
  if (isQuoted && value.startsWith(written.charAt(0)) && written.startsWith(value))
    return "has a quote that is not closed, or text after it. Put the whole value in quotes.";
  if (written.startsWith('"') && isWindowsPath(written.slice(1)) && /[\n\r]/.test(value))
    return "would get a line break for a backslash. Put the value in single quotes.";
  return undefined;
}

/** Whether a text starts as a Windows path whose backslashes are not doubled, and so are meant as they stand. */
export function isWindowsPath(text: string): boolean {
  return /^([A-Za-z]:|\.\.?|~|%\w+%|\\\\[\w.$-]+)\\(?![\\"])/.test(text);
}
