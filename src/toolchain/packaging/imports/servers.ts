import { basename, resolve } from "node:path";
import { isFile } from "../../../core/environment/source-files.js";
import { SetupError, UsageError } from "../../../core/protocol/errors.js";
import { extensionNameOf } from "../../../core/protocol/names.js";
import { type McpServer, readMcpServers } from "../../../features/mcp/config.js";
import { CONFIG_FILE, readClientConfig } from "./client-config.js";
import type { Prepared } from "./import.js";
import { prepareServer, programOnPath, RUNNER, type ServerRequest } from "./server.js";
import { isServerAddress } from "./which-flag.js";

type Options = Pick<ServerRequest, "name" | "env" | "headers">;

/** One server of several. Its own mistake is thrown when it is prepared, so the others are still installed. */
export interface Listed {
  label: string;
  /** Gives nothing for a server that its file has turned off. */
  prepare(): Prepared | undefined;
}

/** The servers that the words after `--mcp` name. */
export function serversIn([first = "", ...args]: string[], options: Options): Listed[] {
  if (!first.trim())
    throw new UsageError("name the server, as in: golem install --mcp @modelcontextprotocol/server-memory");
  if (isServerAddress(first) || !CONFIG_FILE.test(first))
    return [
      { label: "the server", prepare: () => prepareServer({ ...options, server: entryFor(first, args), folder: "." }) },
    ];
  if (args.length > 0) throw new UsageError("a config file takes no arguments. Write them in the file.");
  return serversOfFile(resolve(first), options);
}

/** A word that names a program is never looked for on npm, where anybody may have taken that name. */
function entryFor(first: string, args: string[]): McpServer {
  if (isServerAddress(first)) {
    if (args.length > 0) throw new UsageError("a server at an address takes no arguments.");
    return { url: first };
  }
  if (/\s/.test(first) && !first.startsWith("@") && !/^\S*\//.test(first))
    throw new UsageError(
      "put a command after `--`, with no quotes around it, as in: golem install --mcp -- uvx mcp-server-time",
    );
  if (/\.[cm]?js$/.test(first) && isFile(first)) return { command: "node", args: [resolve(first), ...args] };
  if (/\.py$/.test(first) && isFile(first)) return { command: "python3", args: [resolve(first), ...args] };
  const isProgram = first.includes("/")
    ? RUNNER.test(basename(first)) || (isFile(first) && !/\.(tgz|tar\.gz)$/.test(first))
    : first === "npx" || RUNNER.test(first) || programOnPath(first);
  return isProgram ? { command: first, args } : { command: "npx", args: [first, ...args] };
}

/** With several servers in the file, `name` picks one. */
function serversOfFile(file: string, { name, ...options }: Options): Listed[] {
  const { servers, inputs, folder } = readClientConfig(file);
  const all = Object.keys(servers);
  const keys =
    name === undefined || all.length === 1 ? all : all.filter((key) => extensionNameOf(key) === extensionNameOf(name));
  if (keys.length === 0) throw new SetupError(`${file} has no server "${name}". It has ${all.join(", ")}.`);
  if (keys.length > 1 && (options.env || options.headers))
    throw new UsageError("--env and --header are for one server. Pick it with --name.");
  return keys.map((key) => ({
    label: key,
    prepare() {
      const server = readMcpServers({ [key]: servers[key] }, basename(file))[key] as McpServer;
      if (server.disabled && name === undefined) return undefined;
      const named = extensionNameOf(name ?? key);
      return prepareServer({
        ...options,
        server: { ...server, disabled: undefined },
        name: named,
        folder,
        described: inputs,
      });
    },
  }));
}
