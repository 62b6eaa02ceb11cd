import { GolemError } from "../../core/protocol/errors.js";
import { isObject, parseJson } from "../../core/protocol/json.js";
import { HOST_BODY_BYTES } from "../../core/protocol/limits.js";

export interface HostAddress {
  url: string;
  token: string;
}

const DEFAULT_HOST_PORT = 8743;
/** What `GOLEM_URL` holds in a test's own process. Without a value it would mean the user's real host. */
export const NO_HOST = "no-host-in-tests";

export function hostAddress(url: string, token: string): HostAddress {
  if (!/^https?:\/\//i.test(url) || !URL.parse(url)) {
    throw new GolemError(`GOLEM_URL must be a URL such as http://127.0.0.1:8743, but it is ${JSON.stringify(url)}.`);
  }
  if (/[^\x20-\x7e]/.test(token)) {
    throw new GolemError("GOLEM_TOKEN holds a character that cannot go in a header. Copy it again from the host.");
  }
  return { url: url.replace(/\/+$/, ""), token };
}

export function hostAddressFromEnv(environment: Record<string, string | undefined> = process.env): HostAddress {
  const url = environment.GOLEM_URL?.trim() || `http://127.0.0.1:${DEFAULT_HOST_PORT}`;
  if (url === NO_HOST) {
    throw new GolemError(
      "a test's own process has no host. Start one with startHost(), and stub GOLEM_URL and GOLEM_TOKEN with its url and token.",
    );
  }
  return hostAddress(url, environment.GOLEM_TOKEN?.trim() ?? "");
}

/** Without either variable, nothing says that the host at the default address is meant. */
export function namesHost({ GOLEM_URL, GOLEM_TOKEN }: Record<string, string | undefined>): boolean {
  return Boolean(GOLEM_URL?.trim() || GOLEM_TOKEN?.trim());
}

export function requestHeaders(token: string): Record<string, string> {
  return { "content-type": "application/json", ...(token ? { authorization: `Bearer ${token}` } : {}) };
}

/** The host would answer a larger body with `invalid json`, which hides the cause. */
export function encodeForHost(what: string, body: unknown): string {
  const text = JSON.stringify(body);
  const bytes = Buffer.byteLength(text);
  if (bytes <= HOST_BODY_BYTES) return text;
  throw new GolemError(`${what} is ${bytes} bytes, and the host reads only 1 MiB of a request. Make it smaller.`);
}

export function refusal(status: number, body: string): GolemError {
  const parsed = parseJson(body);
  const reason = isObject(parsed) && typeof parsed.error === "string" ? parsed.error : body.trim().slice(0, 200);
  const hint = status === 401 ? " (GOLEM_TOKEN must be the host's token)" : "";
  return new GolemError(`the host answered ${status}: ${reason}${hint}`, { status });
}
