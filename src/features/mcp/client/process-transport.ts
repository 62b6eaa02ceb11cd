import { AsyncResource } from "node:async_hooks";
import { statSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { type JSONRPCMessage, ReadBuffer, serializeMessage, type Transport } from "@modelcontextprotocol/client";
import { readEnvFile } from "../../../core/environment/env-file.js";
import type { Environment } from "../../../core/environment/settings.js";
import { isFile } from "../../../core/environment/source-files.js";
import { fullPath } from "../../../core/environment/state-root.js";
import type { Extension } from "../../../core/extension/extension.js";
import { CALLBACK_BODY_BYTES } from "../../../core/protocol/limits.js";
import { writeAndWait } from "../../../core/streams/pipe.js";
import { onEachLine } from "../../../core/util/lines.js";
import { settlesWithin } from "../../../core/util/waiting.js";
import { environmentForServers } from "../../programs/environment.js";
import { type ProcessGroup, startProcessGroup } from "../../programs/process-group.js";
import type { McpStdioServer } from "../config.js";

const EXIT_WAIT_MS = 1500;

/** The official stdio transport ends only its direct child, and not at all when we are killed. */
export class ProcessTransport implements Transport {
  onclose?: () => void;
  onerror?: (error: Error) => void;
  onmessage?: (message: JSONRPCMessage) => void;
  readonly #extension: Extension;
  readonly #name: string;
  readonly #server: McpStdioServer;
  /** A response is handled in the context of its request, so that a question in it is known to be that call's. */
  readonly #requests = new Map<unknown, AsyncResource>();
  #starting: Promise<ProcessGroup> | undefined;

  constructor(extension: Extension, name: string, server: McpStdioServer) {
    this.#extension = extension;
    this.#name = name;
    this.#server = server;
  }

  async start(): Promise<void> {
    const { command, args = [] } = this.#server;
    this.#starting = startProcessGroup(command, args, {
      ...surroundingsOf(this.#extension, this.#server),
      preferLocal: true,
    });
    const { child, exited, end } = await this.#starting;
    const buffer = new ReadBuffer({ maxBufferSize: CALLBACK_BODY_BYTES });
    const unfinished: Buffer[] = [];
    let unfinishedBytes = 0;
    child.stdout.on("data", (chunk: Buffer) => {
      // The buffer copies all that it holds whenever it is given more, so it gets a long line in one piece.
      unfinished.push(chunk);
      unfinishedBytes += chunk.length;
      if (!chunk.includes("\n") && unfinishedBytes <= CALLBACK_BODY_BYTES) return;
      unfinishedBytes = 0;
      try {
        buffer.append(Buffer.concat(unfinished.splice(0)));
      } catch (error) {
        this.onerror?.(error as Error);
        end();
      }
      while (this.#deliver(buffer));
    });
    onEachLine(child.stderr, (line) => this.#extension.log.info(`[${this.#name}] ${line}`));
    void exited.then(async () => {
      end();
      await settlesWithin(new Promise((resolve) => child.once("close", resolve)), 100);
      this.onclose?.();
    });
  }

  async send(message: JSONRPCMessage): Promise<void> {
    if ("method" in message) {
      if ("id" in message) this.#requests.set(message.id, new AsyncResource("McpRequest"));
      else if (message.method === "notifications/cancelled") this.#requests.delete(message.params?.requestId);
    }
    const { child } = await (this.#starting as Promise<ProcessGroup>);
    await writeAndWait(child.stdin, Buffer.from(serializeMessage(message)));
  }

  async close(): Promise<void> {
    const group = await this.#starting?.catch(() => undefined);
    if (!group) return;
    group.child.stdin.end();
    await settlesWithin(group.exited, 300);
    group.end();
    await settlesWithin(group.exited, EXIT_WAIT_MS);
  }

  /** Whether there may be more. A line that is no message is reported and passed over. */
  #deliver(buffer: ReadBuffer): boolean {
    try {
      const message = buffer.readMessage();
      if (message) this.#handle(message);
      return message !== null;
    } catch (error) {
      this.onerror?.(error as Error);
      return true;
    }
  }

  #handle(message: JSONRPCMessage): void {
    const id = "method" in message ? undefined : message.id;
    const request = this.#requests.get(id);
    this.#requests.delete(id);
    if (request) request.runInAsyncScope(() => this.onmessage?.(message));
    else this.onmessage?.(message);
  }
}

/** The folder and the variables with which a stdio server starts. */
function surroundingsOf(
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
