import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { basename, delimiter, isAbsolute, resolve } from "node:path";
import { readEnvFile } from "../../../core/environment/env-file.js";
import type { Settings } from "../../../core/environment/settings.js";
import { isFile } from "../../../core/environment/source-files.js";
import { SetupError } from "../../../core/protocol/errors.js";
import { listed } from "../../../core/util/text.js";
import type { McpHttpServer, McpServer, McpStdioServer } from "../../../features/mcp/config.js";
import { requiredVariables } from "../../../features/sources/variables.js";
import { localPathOf, TARBALL_PATH } from "../specs.js";
import { EntrySettings } from "./entry-settings.js";
import { type Import, labelsOf, nameFrom, type Prepared } from "./import.js";

/** Programs that run another, and so say nothing of which server it is. */
export const RUNNER = /^(uvx?|pipx|python[\d.]*|node|bunx?|deno|docker|podman|java|dotnet|go|ruby|(ba)?sh)$/;
/** The flags of npx that only say how to fetch. */
const NPX_FLAG = /^(-y|--yes|-q|--quiet|--silent|--prefer-(on|off)line|--no-install|--)$/;

type Npm = Extract<Import, { npm: object }>["npm"];
/** A variable or a header with no value is asked for. */
export type Pairs = Record<string, string | undefined>;

export interface ServerRequest {
  server: McpServer;
  name?: string;
  /** Where the entry's relative paths start. */
  folder: string;
  env?: Pairs;
  headers?: Pairs;
  /** What is known of variables that the entry names. */
  described?: Settings;
}

/** Makes a server's entry independent of the place where it was written, and of the network where npm has it. */
export function prepareServer(request: ServerRequest): Prepared {
  const { ignoredKeys, ...server } = withSystemVariables(request.server);
  const { name, entry, settings, origin } = "url" in server ? atAddress(server, request) : asProgram(server, request);
  const described = requiredVariables(entry).flatMap((one) =>
    request.described?.[one] ? [[one, request.described[one]]] : [],
  );
  const ignored = ignoredKeys?.map((key) => JSON.stringify(key));
  const env = { ...Object.fromEntries(described), ...settings.declared };
  return {
    source: { imported: { name, env, server: entry, ...origin } as Import },
    settings: settings.values,
    warnings: ignored ? [`${name}: ${listed(ignored)} ${ignored.length > 1 ? "are" : "is"} ignored here.`] : [],
  };
}

/** Every process has these, so they are no settings to ask for. */
function withSystemVariables(server: McpServer): McpServer {
  return JSON.parse(
    JSON.stringify(server).replace(/\$\{(?:env:)?(HOME|PATH|USER)\}/g, (_whole, name) => `\${${name}:-}`),
  );
}

interface Made {
  name: string;
  entry: Partial<McpServer>;
  settings: EntrySettings;
  origin: { npm: Npm } | { subject: string };
}

function atAddress(server: McpHttpServer, request: ServerRequest): Made {
  if (request.env) throw new SetupError("--env is for a server that is a program. For an address, use --header.");
  const url = URL.parse(server.url);
  const name = nameFrom(request.name, url ? labelsOf(url) : []);
  const settings = new EntrySettings(name);
  const { clientSecret, privateKey } = server.oauth ?? {};
  const entry = {
    ...server,
    url: settings.address(server.url),
    headers: mapped({ ...server.headers, ...request.headers }, (key, value) => settings.header(key, value)),
    oauth: server.oauth && {
      ...server.oauth,
      clientSecret: clientSecret && settings.secret("client secret", clientSecret),
      privateKey: privateKey && settings.secret("private key", privateKey),
    },
  };
  return { name, entry, settings, origin: { subject: url?.origin ?? name } };
}

function asProgram({ command, args: all = [], envFile, cwd, ...server }: McpStdioServer, request: ServerRequest): Made {
  if (request.headers) throw new SetupError("--header is for a server at an address. For a program, use --env.");
  const folder = pathFrom(request.folder, cwd ?? ".");
  const { npm, args } = basename(command) === "npx" ? fromNpx(all, folder) : { npm: undefined, args: all };
  const program = npm?.spec ?? programIn(command, args, folder);
  const isNamed = program === undefined && !RUNNER.test(basename(command));
  const name = nameFrom(request.name, isNamed ? [basename(command)] : namesInSpec(program ?? ""));
  const settings = new EntrySettings(name);
  const file = envFile && pathFrom(request.folder, envFile);
  if (file && !isFile(file)) throw new SetupError(`its envFile, ${file}, does not exist.`);
  const variables = { ...(file && readEnvFile(file)), ...server.env, ...request.env };
  const entry = {
    ...server,
    ...(!npm && { command: located(command, folder) }),
    args: settings.arguments(args),
    env: mapped(variables, (key, value) => settings.variable(key, value)),
    cwd: cwd?.includes("${") ? cwd : cwd || args.some((one) => isRelativePath(one, folder)) ? folder : undefined,
  };
  const subject = [basename(command), programIn(command, entry.args, folder)].filter(Boolean).join(" ");
  return { name, entry, settings, origin: npm ? { npm } : { subject } };
}

function pathFrom(folder: string, path: string): string {
  return resolve(folder, path.replace(/^(~|\$\{userHome\})(?=\/|$)/, homedir));
}

function mapped(pairs: Pairs, change: (key: string, value?: string) => string): Record<string, string> | undefined {
  const entries = Object.entries(pairs).map(([key, value]) => [key, change(key, value)]);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

/** The package that npx would fetch at each start, and the arguments of its program. */
function fromNpx(given: string[], folder: string): { npm: Npm; args: string[] } {
  const words = given.values();
  let named: string | undefined;
  for (const word of words) {
    if (NPX_FLAG.test(word)) continue;
    const [flag, value] = /^(?:-p|--package)(?:=(.+))?$/.exec(word) ?? [];
    if (word.startsWith("-") && (!flag || named))
      throw new SetupError(
        `npx's option ${word.split("=", 1)[0]} cannot be used here. Name one package, and then its arguments.`,
      );
    if (flag) named = value ?? words.next().value;
    else return { npm: { spec: absoluteSpec(named ?? word, folder), bin: named && word }, args: [...words] };
  }
  throw new SetupError("npx is given no package. Name the server's package.");
}

function absoluteSpec(spec: string, folder: string): string {
  const path = localPathOf(spec) ?? (TARBALL_PATH.test(spec) ? spec : undefined);
  return path ? resolve(folder, path) : spec;
}

/** `@acme/mcp@1.2` has only its scope to be known by. */
function namesInSpec(spec: string): string[] {
  const bare = spec.replace(/[#?].*|(?<=[^/:])@[^/]*$/, "").replace(/(-\d+\.\d+\.\d+.*)?\.(tgz|tar\.gz|git)$/, "");
  return bare.split(/[/:]/).slice(-2).reverse();
}

/** The script, package or image that a runner starts, without its version, and with `~` for a home that may move. */
function programIn(command: string, args: string[], folder: string): string | undefined {
  if (!RUNNER.test(basename(command))) return undefined;
  const isDockerValue = (index: number): boolean => /^(-[ev]|--(env|volume|name|network))$/.test(args[index - 1] ?? "");
  const words = args.filter(
    (word, index) => /^[^-=][^=]*$|==/.test(word) && !/^(run|tool|exec)$/.test(word) && !isDockerValue(index),
  );
  const program = words.find((word) => /mcp|server/i.test(word)) ?? words[0];
  if (program && existsSync(resolve(folder, program))) return resolve(folder, program).replace(`${homedir()}/`, "~/");
  return program?.replace(/(==.*|[:@][^/]*)$/, "");
}

/** The host may have another PATH than this shell, which may also have a Python environment active. */
function located(command: string, folder: string): string {
  if (command === "node" || command.includes("${")) return command;
  const found = command.includes("/") ? pathFrom(folder, command) : programOnPath(command);
  if (found && isFile(found)) return found;
  throw new SetupError(`${command} is not installed, or not on PATH. Install it, or give its full path.`);
}

export function programOnPath(name: string): string | undefined {
  return (process.env.PATH ?? "")
    .split(delimiter)
    .map((folder) => resolve(folder, name))
    .find(isFile);
}

/** The server would otherwise run in the extension's folder. `python -m notes` names notes.py. */
function isRelativePath(argument: string, folder: string): boolean {
  const path = argument.replace(/^--?[\w-]+=/, "");
  if (!path || isAbsolute(path)) return false;
  return /^\.\.?\//.test(path) || [path, `${path}.py`].some((one) => existsSync(resolve(folder, one)));
}
