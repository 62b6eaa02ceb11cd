import type { Dispatcher } from "undici";
import { SetupError } from "../../core/protocol/errors.js";
import { failingIfCut } from "./cut-bodies.js";
import { httpAgent } from "./http.js";

export const THIS_MACHINE = /^((.+\.)?localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1?\])$/;

let router: Promise<Dispatcher> | undefined;

/**
 * A `fetch` for a model's server. Node's own ignores `HTTPS_PROXY`, and gives up after five minutes, which `model.ask`
 * may outlast. This one uses the environment's proxy for every address but loopback, and waits until its signal aborts.
 * @example
 * import OpenAI from "openai";
 *
 * const openai = new OpenAI({ fetch: patientFetch });
 */
export async function patientFetch(input: string | URL | Request, init: RequestInit = {}): Promise<Response> {
  if (input instanceof Request) {
    const { url, method, headers, body, redirect, signal } = input;
    return patientFetch(url, { method, headers, redirect, signal, body: body && (await input.blob()), ...init });
  }
  // undici knows only its own FormData, and would send Node's as "[object FormData]".
  if (init.body instanceof FormData) return patientFetch(new Request(input, init));
  router ??= makeRouter();
  const [{ fetch }, dispatcher] = await Promise.all([import("undici"), router]);
  return fetch(input, { ...(init as object), dispatcher }) as unknown as Response;
}

// OpenAI's client asks this class whether files can be uploaded. Naming it at once would slow the start.
Object.defineProperty(patientFetch, "Response", { get: () => Response });

/** The proxy is chosen for each request, since a redirect may lead to this machine or away from it. */
async function makeRouter(): Promise<Dispatcher> {
  const [{ EnvHttpProxyAgent }, direct] = await Promise.all([import("undici"), httpAgent()]);
  let proxied: Dispatcher | undefined;
  return direct.compose((dispatch) => (request, given) => {
    const handler = failingIfCut(given);
    if (THIS_MACHINE.test(new URL(request.origin ?? "").hostname)) return dispatch(request, handler);
    proxied ??= new EnvHttpProxyAgent({
      ...{ httpProxy: proxyIn("HTTP_PROXY"), httpsProxy: proxyIn("HTTPS_PROXY") },
      ...{ headersTimeout: 0, bodyTimeout: 0 },
    });
    return proxied.dispatch(request, handler);
  });
}

/** As curl reads it: either case of the name, and `http://` where the scheme is left out. */
function proxyIn(variable: string): string {
  const given = process.env[variable.toLowerCase()]?.trim() || process.env[variable]?.trim() || "";
  const url = !given || given.includes("://") ? given : `http://${given}`;
  if (!url || URL.parse(url)) return url;
  // The value is not shown, since it may hold a password.
  throw new SetupError(`${variable} must be an address such as http://proxy.example:3128.`);
}
