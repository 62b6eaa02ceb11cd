import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { errorCode, SetupError } from "../../../core/protocol/errors.js";
import type { InspectMode } from "./debugging.js";

const LOOPBACK = "127.0.0.1";
const NO_PROCESS = "HTTP/1.1 503 Service Unavailable\r\ncontent-length: 0\r\nconnection: close\r\n\r\n";

/** Keeps a process from printing the address of its own inspector, which is not the one to attach to. */
export const QUIET_INSPECTOR = "--inspect-publish-uid=http";

/**
 * The port at which a debugger reaches an extension. Its processes come and go, and overlap, so each opens Node's
 * inspector on a port of its own, and this passes connections on to one of them. Node answers with addresses made from
 * the request's Host header, so a client never learns of the other port.
 */
export class DebugPort {
  readonly mode: InspectMode;
  readonly #server = createServer((socket) => this.#accept(socket));
  readonly #sockets = new Set<Socket>();
  #target: URL | undefined;

  private constructor(mode: InspectMode) {
    this.mode = mode;
  }

  /** Port 0 takes a free one. It does not keep this process alive. */
  static async open(port: number, mode: InspectMode): Promise<DebugPort> {
    const opened = new DebugPort(mode);
    try {
      await once(opened.#server.listen(port, LOOPBACK).unref(), "listening");
      return opened;
    } catch (error) {
      const flag = mode === "break" ? "--inspect-brk" : "--inspect";
      const problem = errorCode(error) === "EADDRINUSE" ? "is in use" : `cannot be opened (${errorCode(error)})`;
      throw new SetupError(
        `the debugger's port ${port} ${problem}. Choose another with ${flag}=<port>, or take a free one with ${flag}=0.`,
      );
    }
  }

  /**
   * Leads to the inspector at `url` from now on, or to none. A debugger that is attached to another is disconnected,
   * which also resumes that process if it is paused. Gives what to tell the user, if there is a new address.
   */
  leadTo(url: string | undefined): string | undefined {
    if (url === this.#target?.href) return undefined;
    for (const socket of this.#sockets) socket.destroy();
    this.#target = url === undefined ? undefined : new URL(url);
    if (!this.#target) return undefined;
    const { port } = this.#server.address() as AddressInfo;
    return `Debugger listening on ws://${LOOPBACK}:${port}${this.#target.pathname}`;
  }

  #accept(client: Socket): void {
    if (!this.#target) {
      this.#hold(client).resume().end(NO_PROCESS);
      return;
    }
    const inspector = this.#hold(connect(Number(this.#target.port), LOOPBACK));
    this.#hold(client).pipe(inspector).pipe(client);
    client.on("close", () => inspector.destroy());
    inspector.on("close", () => client.end());
  }

  #hold(socket: Socket): Socket {
    this.#sockets.add(socket);
    return socket
      .setNoDelay()
      .on("error", () => socket.destroy())
      .on("close", () => this.#sockets.delete(socket));
  }
}

export const WAITING_FOR_DEBUGGER = "Waiting for a debugger to attach, before any of the extension's code runs.";
