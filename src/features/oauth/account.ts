import type { Extension } from "../../core/extension/extension.js";
import { SetupError, ToolError } from "../../core/protocol/errors.js";
import { webUrl } from "../../core/util/web-url.js";
import type { Login } from "./login.js";
import { labelOf, type Service } from "./settings.js";

/** A login at a service. When there is none, its methods have the owner sign in from their chat, and then go on. */
export interface Account {
  /**
   * As `fetch`. A request to one of the account's `origins` carries the token, which is refreshed when it needs to be.
   * @example
   * const account = oauth("calendar", { issuer: "https://id.example", origins: ["https://cal.example"] });
   * export const tools = { events: async () => (await account.fetch("https://cal.example/events")).json() };
   */
  fetch(input: string | URL | Request, init?: RequestInit): Promise<Response>;
  /**
   * Gives a current access token, for another library's client. Ask for it at each use.
   * @example
   * const account = oauth("mail", { issuer: "https://id.example", origins: [] });
   * export const tools = { connect: async () => void (await account.token()) };
   */
  token(): Promise<string>;
}

/** Nothing is loaded or checked until the account is used, since a unit test imports a module without its settings. */
export function accountFor(extension: Extension, service: Service, origins: string[]): Account {
  let loading: Promise<Login> | undefined;
  const load = (): Promise<Login> =>
    (loading ??= import("./login.js").then(({ Login }) => new Login(extension, service)));
  for (const secret of [service.oauth.clientSecret, service.oauth.privateKey]) extension.secrets.add(secret);
  extension.events.emit("account", service);
  if (extension.installed && service.url)
    load()
      .then((login) => login.noteIfMissing())
      .catch((error) => extension.log.warn(`the login of ${labelOf(service)} cannot be read`, error));

  async function signedIn<Value>(work: (login: Login) => Promise<Value>, signal?: AbortSignal | null): Promise<Value> {
    if (!service.url) throw new SetupError(`${labelOf(service)} needs "issuer", or "authorizationUrl" and "tokenUrl".`);
    const [login, { withLogin }] = await Promise.all([load(), import("./chat.js")]);
    return withLogin(login, () => work(login), signal);
  }

  function originOf(address: string): string {
    const url = webUrl(address);
    if (url) return url.origin;
    throw new SetupError(`${labelOf(service)}: each of its origins must be an address that starts with https://.`);
  }

  return {
    token: () => signedIn((login) => login.token()),
    async fetch(input, given) {
      const { patientFetch } = await import("../../host/client/patient-fetch.js");
      const request = new Request(input, given);
      const { url, method, headers, redirect } = request;
      const signal = given?.signal ?? (input instanceof Request ? input.signal : undefined);
      // The body is read whole, since it may have to be sent again.
      const init = {
        method,
        headers: [...headers],
        redirect,
        signal,
        body: request.body && (await request.arrayBuffer()),
      };
      const { origin } = new URL(url);
      if (origins.map(originOf).includes(origin)) return signedIn((login) => login.fetch(url, init), signal);
      const response = await patientFetch(url, init);
      if (response.status !== 401 || headers.has("authorization")) return response;
      await response.body?.cancel();
      throw new ToolError(`${origin} wants a token, and is not among the origins of ${labelOf(service)}.`);
    },
  };
}
