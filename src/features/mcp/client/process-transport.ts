import { AsyncResource } from "node:async_hooks";
import { randomInt } from "node:crypto";
import { statSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import type { JSONRPCMessage, Transport } from "@modelcontextprotocol/client";
import { readEnvFile } from "../../../core/environment/env-file.js";
import type { Environment } from "../../../core/environment/settings.js";
import { isFile } from "../../../core/environment/source-files.js";
import { fullPath } from "../../../core/environment/state-root.js";
import type { Extension } from "../../../core/extension/extension.js";
import { jsonOf } from "../../../core/protocol/digits.js";
import { CALLBACK_BODY_BYTES, KIB } from "../../../core/protocol/limits.js";
import { writeAndWait } from "../../../core/streams/pipe.js";
import { onEachLine } from "../../../core/util/lines.js";
import { settlesWithin } from "../../../core/util/waiting.js";
import { environmentForServers } from "../../programs/environment.js";
import { type ProcessGroup, startProcessGroup } from "../../programs/process-group.js";
import type { McpStdioServer } from "../config.js";
import { parseMessage } from "./numbers.js";
import { BadAnswer, messageIn, type Requests, TOO_LARGE } from "./requests.js";

const EXIT_WAIT_MS = 1500;
const NEWLINE = 10;
const MESSAGE_START = /\{\s*"(jsonrpc|id|result|error|method|params)"\s*:/g;
const SERVER_METHOD = /^(elicitation\/create|notifications\/(progress|tools\/list_changed))$/;
/** How many places in a line are tried as the start of a message. */
const MOST_STARTS = 4;

/** The official stdio transport ends only its direct child, and not at all when we are killed. */
export class ProcessTransport implements Transport {
  onclose?: () => void;
  onerror?: (error: Error) => void;
  onmessage?: (message: JSONRPCMessage) => void;
  readonly #extension: Extension;
  readonly #name: string;
  readonly #server: McpStdioServer;
  readonly #waiting: Requests;
  /** A response is handled in the context of its request, so that a question in it is known to be that call's. */
  readonly #requests = new Map<unknown, AsyncResource>();
  #line: Buffer[] = [];
  #lineBytes = 0;
  #starting: Promise<ProcessGroup> | undefined;

  constructor(extension: Extension, name: string, server: McpStdioServer, waiting: Requests) {
    // A server may print other JSON-RPC, such as the answers that it gets, whose ids must not be taken for ours.
    waiting.idOffset = randomInt(2 ** 20, 2 ** 30);
    this.#waiting = waiting;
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
    child.stdout.on("data", (chunk: Buffer) => this.#take(chunk));
    // A server that has closed its output can never answer again.
    child.stdout.on("end", () => void this.close());
    onEachLine(child.stderr, (line) => this.#extension.log.info(`[${this.#name}] ${line}`));
    void exited.then(async () => {
      end();
      await settlesWithin(new Promise((resolve) => child.once("close", resolve)), 100);
      this.onclose?.();
    });
  }

  async send(message: JSONRPCMessage): Promise<void> {
    const shifted = (id: unknown): unknown => (typeof id === "number" ? id + this.#waiting.idOffset : id);
    let sent: object = message;
    if ("method" in message && "id" in message) {
      this.#requests.set(message.id, new AsyncResource("McpRequest"));
      sent = { ...message, id: shifted(message.id) };
    } else if ("method" in message && message.method === "notifications/cancelled") {
      this.#requests.delete(message.params?.requestId);
      sent = { ...message, params: { ...message.params, requestId: shifted(message.params?.requestId) } };
    }
    const { child } = await (this.#starting as Promise<ProcessGroup>);
    await writeAndWait(child.stdin, Buffer.from(`${jsonOf(sent)}\n`));
  }

  async close(): Promise<void> {
    const group = await this.#starting?.catch(() => undefined);
    if (!group) return;
    group.child.stdin.end();
    await settlesWithin(group.exited, 300);
    group.end();
    await settlesWithin(group.exited, EXIT_WAIT_MS);
  }

  #take(chunk: Buffer): void {
    for (let start = 0; start < chunk.length; ) {
      const end = chunk.indexOf("\n", start) + 1 || chunk.length;
      if (this.#lineBytes <= CALLBACK_BODY_BYTES) this.#line.push(chunk.subarray(start, end));
      this.#lineBytes += end - start;
      start = end;
      if (this.#lineBytes > CALLBACK_BODY_BYTES && this.#line.length > 0) {
        const opening = Buffer.concat(this.#line.splice(0), 64 * KIB).toString();
        const message = opening.slice(Math.max(opening.search(MESSAGE_START), 0));
        this.#waiting.refuse(message, new BadAnswer(TOO_LARGE));
      }
      if (chunk[end - 1] !== NEWLINE) return;
      this.#lineBytes = 0;
      this.#read(Buffer.concat(this.#line.splice(0)).toString().trim());
    }
  }

  /** What a server prints with no line break, such as `Downloading... `, ends up in front of its next message. */
  #read(line: string): void {
    const messages = this.#waiting.read(line);
    for (const message of messages) this.#handle(message);
    if (messages.length > 0) return;
    let tries = 0;
    for (const { index } of line.matchAll(MESSAGE_START)) {
      if (++tries > MOST_STARTS) break;
      const message = index > 0 ? messageIn(parseMessage(line.slice(index))) : undefined;
      if (!message) continue;
      // A server may also print the requests that it gets.
      if (!("method" in message) || SERVER_METHOD.test(message.method)) this.#handle(message);
      break;
    }
  }

  #handle(message: JSONRPCMessage): void {
    if (!("method" in message) && /^\d+$/.test(String(message.id)))
      message.id = Number(message.id) - this.#waiting.idOffset;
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
