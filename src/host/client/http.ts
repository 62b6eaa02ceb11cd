import type { Dispatcher } from "undici";

export type HttpResponse = Dispatcher.ResponseData;

type RequestOptions = Pick<Dispatcher.RequestOptions, "method" | "headers" | "body" | "signal">;

let agent: Promise<Dispatcher> | undefined;

/** undici loads on first use. An agent of our own never takes a proxy from the environment or the global dispatcher. */
export function httpAgent(): Promise<Dispatcher> {
  // A turn or a tool may be silent for any length of time, so only a caller's signal ends the wait.
  agent ??= import("undici").then(({ Agent }) => new Agent({ headersTimeout: 0, bodyTimeout: 0 }));
  return agent;
}

export async function httpRequest(url: string, options: RequestOptions): Promise<HttpResponse> {
  const { origin, pathname, search } = new URL(url);
  return (await httpAgent()).request({ origin, path: pathname + search, ...options });
}
