import { statSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { readEnvFile } from "../../../core/environment/env-file.js";
import type { Environment } from "../../../core/environment/settings.js";
import { isFile } from "../../../core/environment/source-files.js";
import { fullPath } from "../../../core/environment/state-root.js";
import type { Extension } from "../../../core/extension/extension.js";
import { environmentForServers } from "../../programs/environment.js";
import type { McpStdioServer } from "../config.js";

/** The folder and the variables with which a stdio server starts. */
export function surroundingsOf(
  extension: Extension,
  { cwd, env, envFile }: McpStdioServer,
): { cwd?: string; env: Environment } {
  const environment: Environment = {
    ...environmentForServers(extension),
    ...(envFile && variablesIn(extension, fullPath(envFile))),
    ...env,
  };
  if (!cwd) return { env: environment };
  const folder = fullPath(cwd);
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) throw new Error(`its cwd, ${folder}, is no folder`);
  // The extension's own programs would be found only from within its folder.
  const PATH = [...programFolders(process.cwd()), environment.PATH].filter(Boolean).join(delimiter);
  return { cwd: folder, env: { ...environment, PATH } };
}

function programFolders(folder: string): string[] {
  const parent = dirname(folder);
  return [join(folder, "node_modules", ".bin"), ...(parent === folder ? [] : programFolders(parent))];
}

function variablesIn({ secrets }: Extension, file: string): Environment {
  if (!isFile(file)) throw new Error(`its envFile, ${file}, does not exist`);
  const variables = readEnvFile(file);
  secrets.addEnvironment(variables);
  return variables;
}
