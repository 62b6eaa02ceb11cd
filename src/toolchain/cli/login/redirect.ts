import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer, type Server, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { createInterface } from "node:readline";
import { tellUser } from "../../../core/extension/stderr.js";
import { errorCode, SetupError } from "../../../core/protocol/errors.js";
import { deferred, settlesWithin } from "../../../core/util/waiting.js";

const PATH = "/callback";
const WAIT_MINUTES = 10;
const CLOSE_MS = 500;

/** Where the browser comes back to: a port on loopback, or an address pasted at the terminal. */
export class Redirect {
  readonly state = randomBytes(24).toString("base64url");
  readonly url: string;
  readonly #server: Server;
  readonly #arrival = deferred<URLSearchParams>();

  static async listen(port: number | undefined): Promise<Redirect> {
    const server = createServer();
    await once(server.listen(port ?? 0, "127.0.0.1"), "listening").catch((error) => {
      if (!port) throw error;
      throw new SetupError(
        `cannot listen on port ${port} (${errorCode(error)}). Free it, or change oauth.callbackPort.`,
      );
    });
    // A client that is registered by hand has `localhost` in its redirect, which some services insist on.
    return new Redirect(server, port ? "localhost" : "127.0.0.1");
  }

  private constructor(server: Server, host: string) {
    this.url = `http://${host}:${(server.address() as AddressInfo).port}${PATH}`;
    this.#server = server.on("request", (request, response) => this.#answer(request.url ?? "", response));
  }

  /** The parameters of the redirect that belongs to this login. */
  async wait(): Promise<URLSearchParams> {
    const lines = createInterface({ input: process.stdin, terminal: false }).on("line", (line) => {
      if (line.trim() && !this.#accept(line.trim().replace(/^["'<]|["'>]$/g, "")))
        tellUser(`That is not the address of this login. It starts with ${this.url}? and must be pasted whole.`);
    });
    const isInTime = await settlesWithin(this.#arrival.promise, WAIT_MINUTES * 60_000);
    lines.close();
    if (!isInTime) throw new SetupError(`nobody signed in within ${WAIT_MINUTES} minutes. Run the command again.`);
    return this.#arrival.promise;
  }

  async close(): Promise<void> {
    await settlesWithin(once(this.#server.close(), "close"), CLOSE_MS);
    this.#server.closeAllConnections();
  }

  /** Any web page can send the browser here, so one with another `state` neither signs in nor ends the wait. */
  #accept(address: string): boolean {
    const parameters = new URLSearchParams(/\?([^#]*)/.exec(address)?.[1]);
    const isOurs = parameters.get("state") === this.state && (parameters.has("code") || parameters.has("error"));
    if (isOurs) this.#arrival.resolve(parameters);
    return isOurs;
  }

  #answer(address: string, response: ServerResponse): void {
    const isOurs = address.startsWith(`${PATH}?`) && this.#accept(address);
    response
      .writeHead(isOurs ? 200 : 400, { "content-type": "text/plain", "cache-control": "no-store", connection: "close" })
      .end(
        isOurs
          ? "You can close this page. The terminal shows the result.\n"
          : "This is not the login that golem is waiting for.\n",
      );
  }
}
