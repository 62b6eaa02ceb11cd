import { isDeepStrictEqual } from "node:util";
import type { ToolSource } from "../../../core/catalog/collect.js";
import type { Definition } from "../../../core/catalog/definition.js";
import type { ToolNames } from "../../../core/extension/events.js";
import type { Extension } from "../../../core/extension/extension.js";
import { Queue } from "../../../core/util/queue.js";
import { expandVariables } from "../../sources/variables.js";
import { type McpServer, type McpServers, readMcpServers } from "../config.js";
import type { Connection } from "./connection.js";
import { importedName } from "./names.js";

declare module "../../../core/extension/events.js" {
  interface Events {
    /** The manifest or the code has named an MCP server. Its variables are filled in, so it may hold secrets. */
    "mcp-server": [name: string, server: McpServer];
  }
}

type Connections = Map<string, { server: McpServer; connection: Connection }>;

interface Enabled {
  servers: McpServers;
  /** Whether those are all that were given. */
  areAll: boolean;
}

function enabledServers(extension: Extension, servers: McpServers): Enabled {
  const checked = Object.entries(readMcpServers(servers, "mcp(servers)"));
  const enabled = checked
    .filter(([, { disabled }]) => !disabled)
    .map(([name, server]) => [name, expandVariables(extension, `MCP server "${name}"`, server)] as const);
  const { secrets, events } = extension;
  for (const [name, server] of enabled) {
    if ("url" in server) secrets.addRequest(server.url, server.headers);
    else secrets.addEnvironment({ ...server.env, arguments: server.args?.join(" ") });
    events.emit("mcp-server", name, server);
  }
  return { servers: Object.fromEntries(enabled), areAll: enabled.length === checked.length };
}

/** Some MCP servers, as a source of tools. */
export class McpSource implements ToolSource {
  readonly #extension: Extension;
  #enabled: Enabled;
  #connections: Connections = new Map();
  #published = new Set<Definition>();
  #replace: Parameters<ToolSource["open"]>[0] | undefined;
  readonly #queue = new Queue();
  /** Also those on their way in or out. */
  readonly #all = new Set<Connection>();

  constructor(extension: Extension, servers: McpServers) {
    this.#extension = extension;
    this.#enabled = enabledServers(extension, servers);
  }

  async open(replace: Parameters<ToolSource["open"]>[0]): Promise<void> {
    this.#replace = replace;
    const { mcpSettle } = this.#extension.limits;
    // Set before the first await, so that it fires before the start gives up waiting, which takes as long.
    const patience = setTimeout(() => {
      for (const connection of this.#all) connection.reportIfSilent(mcpSettle);
    }, mcpSettle).unref();
    const { opening } = await this.#queue.run(async () => {
      this.#connections = await this.#connectionsFor(this.#enabled.servers);
      return { opening: [...this.#connections.values()].map(({ connection }) => connection.open()) };
    });
    await Promise.allSettled(opening);
    clearTimeout(patience);
    await this.#queue.idle();
  }

  async reload(given: McpServers): Promise<void> {
    const enabled = enabledServers(this.#extension, given);
    if (!this.#replace) {
      this.#enabled = enabled;
      return;
    }
    await this.#queue.idle();
    const next = await this.#connectionsFor(enabled.servers);
    const fresh = missingFrom(this.#connections, next);
    try {
      await Promise.all(fresh.map((connection) => connection.open()));
      await this.#queue.run(async () => {
        const before = [this.#enabled, this.#connections] as const;
        // Publishing asks `namesOfAll`, which must already know the new servers.
        [this.#enabled, this.#connections] = [enabled, next];
        try {
          await this.#publish();
        } catch (error) {
          [this.#enabled, this.#connections] = before;
          throw error;
        }
        for (const old of missingFrom(next, before[1])) void this.#drop(old);
      });
    } catch (error) {
      await Promise.all(fresh.map((connection) => this.#drop(connection)));
      throw error;
    }
  }

  namesOfAll(): ToolNames[] | undefined {
    const lists = Object.keys(this.#enabled.servers).map((name) =>
      this.#connections
        .get(name)
        ?.connection.names?.map((tool) => ({ name: importedName(name, tool), source: { name, tool } })),
    );
    return !this.#enabled.areAll || lists.includes(undefined) ? undefined : (lists.flat() as ToolNames[]);
  }

  async close(): Promise<void> {
    await this.#queue.idle();
    await Promise.allSettled([...this.#all].map((connection) => connection.close()));
  }

  async #connectionsFor(servers: McpServers): Promise<Connections> {
    const { Connection } = await import("./connection.js");
    const connections: Connections = new Map();
    for (const [name, server] of Object.entries(servers)) {
      const existing = this.#connections.get(name);
      const connection = isDeepStrictEqual(existing?.server, server) ? existing?.connection : undefined;
      connections.set(name, {
        server,
        connection: connection ?? this.#watched(name, new Connection(this.#extension, name, server)),
      });
    }
    return connections;
  }

  #watched(name: string, connection: Connection): Connection {
    this.#all.add(connection);
    connection.onTools = () => {
      const publishIfInUse = async (): Promise<void> => {
        if (this.#connections.get(name)?.connection === connection) await this.#publish();
      };
      // The tool set has already warned of a refusal, and no author waits for this change.
      return this.#queue.run(publishIfInUse).catch(() => {});
    };
    return connection;
  }

  async #publish(): Promise<void> {
    const tools = new Set([...this.#connections.values()].flatMap(({ connection }) => connection.tools));
    const old = [...this.#published].filter((tool) => !tools.has(tool));
    const fresh = [...tools].filter((tool) => !this.#published.has(tool));
    await this.#replace?.(old, fresh);
    this.#published = tools;
  }

  async #drop(connection: Connection): Promise<void> {
    await connection.close({ afterRunningCalls: true }).catch(() => {});
    this.#all.delete(connection);
  }
}

/** The connections of `candidates` that `known` lacks. */
function missingFrom(known: Connections, candidates: Connections): Connection[] {
  return [...candidates].flatMap(([name, { connection }]) =>
    known.get(name)?.connection === connection ? [] : [connection],
  );
}
