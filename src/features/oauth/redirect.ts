import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { SetupError } from "../../core/protocol/errors.js";
import { redirectsIn, STATE_PREFIX } from "../../core/protocol/redirects.js";
import { deferred, settlesWithin } from "../../core/util/waiting.js";
import type { OAuthSettings } from "./settings.js";

const CLOSE_MS = 500;
const OURS = "You can close this page. The result shows where you were asked to sign in.\n";
const NOT_OURS = "Nothing here waits for this sign-in. Paste this page's address where you were asked to sign in.\n";

/** Where the browser comes back to: a port on loopback, or an address that the person pastes. */
export class Redirect {
  readonly state = STATE_PREFIX + randomBytes(24).toString("hex");
  url = "";
  readonly #arrival = deferred<URLSearchParams>();
  readonly #server = createServer((request, response) => this.#answer(request.url ?? "", response));

  static async open({ redirectUri, callbackPort }: OAuthSettings): Promise<Redirect> {
    const redirect = new Redirect();
    const given = redirectUri ?? (callbackPort && `http://localhost:${callbackPort}/callback`);
    const url = URL.parse(given || "http://127.0.0.1:0/callback");
    if (!url) throw new SetupError("its redirectUri is no address.");
    if (/^http:\/\/(localhost|127\.0\.0\.1)(:|$)/.test(url.origin)) {
      const listening = once(redirect.#server.listen(Number(url.port || 80), "127.0.0.1"), "listening");
      // Another sign-in may have the port, and the address can still be pasted.
      await (given ? listening.catch(() => {}) : listening);
    }
    redirect.url = given || `http://127.0.0.1:${(redirect.#server.address() as AddressInfo).port}/callback`;
    return redirect;
  }

  /** The parameters of the redirect that belongs to this login. */
  wait(signal: AbortSignal): Promise<URLSearchParams> {
    signal.throwIfAborted();
    signal.addEventListener("abort", () => this.#arrival.reject(signal.reason));
    return this.#arrival.promise;
  }

  /** Any web page can send the browser here, so one with another `state` neither signs in nor ends the wait. */
  readonly accept = (text: string): boolean => {
    const ours = redirectsIn(text).find(
      (query) => query.get("state") === this.state && (query.has("code") || query.has("error")),
    );
    if (ours) this.#arrival.resolve(ours);
    return ours !== undefined;
  };

  async close(): Promise<void> {
    await settlesWithin(once(this.#server.close(), "close"), CLOSE_MS);
    this.#server.closeAllConnections();
  }

  #answer(address: string, response: ServerResponse): void {
    const isOurs = this.accept(address);
    response
      .writeHead(isOurs ? 200 : 400, { "content-type": "text/plain", "cache-control": "no-store", connection: "close" })
      .end(isOurs ? OURS : NOT_OURS);
  }
}
