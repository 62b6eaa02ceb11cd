import { statSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { parseEnv } from "node:util";
import { runningExtension } from "../../extension/extension.js";
import type { McpStdioServer } from "../../manifest/mcp-servers.js";
import { readText } from "../../manifest/package-json.js";
import type { Environment } from "../../manifest/settings.js";
import { fullPath } from "../../manifest/state-root.js";
import { isSecretVariable } from "../variables.js";

/** The folder and the variables with which a stdio server starts. */
export function surroundingsOf({ cwd, env, envFile }: McpStdioServer): { cwd?: string; env: Environment } {
  const environment: Environment = { ...(envFile ? readEnvFile(fullPath(envFile)) : {}), ...env };
  if (!cwd) return { env: environment };
  const folder = fullPath(cwd);
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) throw new Error(`its cwd, ${folder}, is no folder`);
  // The extension's own programs would be found only from within its folder.
  const PATH = [...programFolders(process.cwd()), environment.PATH ?? process.env.PATH].filter(Boolean).join(delimiter);
  return { cwd: folder, env: { ...environment, PATH } };
}

function programFolders(folder: string): string[] {
  const parent = dirname(folder);
  return [join(folder, "node_modules", ".bin"), ...(parent === folder ? [] : programFolders(parent))];
}

function readEnvFile(file: string): Environment {
  const text = readText(file);
  if (text === undefined) throw new Error(`its envFile, ${file}, does not exist`);
  // A deployed extension has no dotenv, and Node 20's parser misreads a line of spaces or an indented comment.
  const variables = parseEnv(text.replace(/\r\n/g, "\n").replace(/^[ \t]+(?=#|$)/gm, "")) as Environment;
  for (const [name, value] of Object.entries(variables))
    if (isSecretVariable(name)) runningExtension.secrets.add(value);
  return variables;
}
