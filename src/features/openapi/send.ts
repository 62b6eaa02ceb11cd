import { setTimeout as sleep } from "node:timers/promises";
import { currentScope } from "../../core/call/call.js";
import { bodyIn, plainContent } from "../../core/call/results/contents.js";
import { noteOn } from "../../core/call/results/headers.js";
import type { Attachment } from "../../core/call/results/parts.js";
import { ToolError } from "../../core/protocol/errors.js";
import { describeThrown } from "../../core/util/thrown.js";
import { patientFetch } from "../../host/client/patient-fetch.js";
import { isWebAddress } from "./config.js";
import { ACCESS_TOKEN } from "./credentials.js";
import { isSafe } from "./operations.js";
import { type ApiCall, type ApiRequest, requestOf } from "./request.js";

const REDIRECTS = [301, 302, 303, 307, 308];
const MOST_REDIRECTS = 10;
const MOST_RETRIES = 2;
const LONGEST_WAIT_MS = 10_000;

/** What is known of a write whose answer then fails. A model that is not told would repeat it. */
interface Outcome {
  advice?: string;
}

/** Makes one operation's request. Gives the answer's JSON or text, or a `Blob`. */
export async function send(call: ApiCall): Promise<unknown> {
  const { name, service, signal, lack } = call;
  const scope = currentScope();
  const request = await requestOf(await withToken(call));
  let response: Response | undefined;
  const outcome: Outcome = {};
  try {
    response = await followPatiently(call, request, outcome);
    const body = await bodyIn(service.extension, response, name, signal);
    const value = body?.bytes.length ? contentOf(body) : withoutBody(request, response);
    // Such a value has the headers that matter already.
    const isTold = !body?.bytes.length && value !== undefined && response.status !== 202;
    if (scope) scope.call.responseNote = isTold ? undefined : noteOn(response);
    return value;
  } catch (error) {
    const done = outcome.advice && !isSafe(request.method) ? `\n${outcome.advice}` : "";
    if (error instanceof ToolError) {
      const more = done || (lack && [401, 403].includes(response?.status ?? 0) ? `\n${service.label}: ${lack}` : "");
      throw more ? new ToolError(error.message + more, { payload: error.payload }) : error;
    }
    const message = `${service.label} gave no usable answer at ${request.url.origin}: ${describeThrown(error)}${done}`;
    throw new ToolError(message, { kind: "unavailable", cause: error });
  }
}

async function withToken(call: ApiCall): Promise<ApiCall> {
  const names = Object.keys(call.filled).filter((name) => call.filled[name] === ACCESS_TOKEN);
  const token = names.length > 0 ? await call.account?.token() : undefined;
  return { ...call, filled: { ...call.filled, ...Object.fromEntries(names.map((name) => [name, token])) } };
}

function contentOf(body: Attachment): unknown {
  const { type, bytes, text } = body;
  if (text === undefined) return new Blob([bytes], { type });
  const content = plainContent(body);
  if (content !== text) return content;
  if (/[/+]json$/i.test(type) && /^\s*[[{]/.test(text) && !/[\]}]/.test(text.trimEnd().slice(-1)))
    throw new Error("its JSON is cut short");
  return text;
}

function withoutBody({ method }: ApiRequest, { status, headers }: Response): unknown {
  const { "set-cookie": cookie, ...shown } = Object.fromEntries(headers);
  if (method === "HEAD") return { status, headers: shown };
  return shown.location ? { status, location: shown.location } : undefined;
}

/** Waits out a short `Retry-After`, for a request that can do no harm twice. */
async function followPatiently(call: ApiCall, request: ApiRequest, outcome: Outcome): Promise<Response> {
  for (let retries = 0; ; retries++) {
    const response = await follow(call, request, outcome);
    const after = [429, 503].includes(response.status) ? (response.headers.get("retry-after") ?? "") : "";
    const wait = /^[\d.]+$/.test(after) ? Number(after) * 1000 : Date.parse(after) - Date.now();
    if (!(wait <= LONGEST_WAIT_MS) || !isSafe(request.method) || retries === MOST_RETRIES) return response;
    await response.body?.cancel();
    await sleep(Math.max(wait, 0), undefined, { signal: call.signal });
  }
}

/** `fetch` itself would hold back only `Authorization` and cookies from another origin, and a key may be anywhere. */
async function follow(call: ApiCall, first: ApiRequest, outcome: Outcome): Promise<Response> {
  let request = first;
  let hasLeft = false;
  for (let count = 0; count <= MOST_REDIRECTS; count++) {
    const response = await fetchOnce(call, request, hasLeft);
    if (response.status === 303)
      outcome.advice =
        "That came after a redirect. The request itself may have succeeded, so check before you repeat it.";
    if (response.ok) outcome.advice ??= "The request itself succeeded, so do not repeat it.";
    const location = REDIRECTS.includes(response.status) && response.headers.get("location");
    if (!location) return response;
    await response.body?.cancel();
    const url = new URL(location, request.url);
    if (!isWebAddress(url.href)) throw new Error(`it redirects to a ${url.protocol} address`);
    hasLeft ||= url.origin !== first.url.origin;
    request = redirected(call, request, response.status, url, hasLeft);
  }
  throw new Error(`it redirects more than ${MOST_REDIRECTS} times`);
}

/** Every request to an API is made here. Once a redirect `hasLeft` its origin, no credential may go with it. */
function fetchOnce({ account, signal }: ApiCall, request: ApiRequest, hasLeft: boolean): Promise<Response> {
  const { url, method, body } = request;
  const headers = { ...(body && { "content-type": body.type }), ...(!hasLeft && request.headers) };
  return (account && !hasLeft ? account.fetch : patientFetch)(url, {
    method,
    headers,
    body: body?.bytes,
    signal,
    redirect: "manual",
  });
}

function redirected(
  { name, service }: ApiCall,
  request: ApiRequest,
  status: number,
  url: URL,
  hasLeft: boolean,
): ApiRequest {
  const { method, body } = request;
  const hasSecret = (text: string): boolean => service.extension.secrets.redactData(text) !== text;
  const refusal = (advice: string): ToolError =>
    new ToolError(`${name} got a redirect with status ${status} to ${url.origin}${url.pathname}. ${advice}`, {
      payload: { status },
    });
  // A server may copy the query into its redirect, or leave it out.
  for (const [key, value] of hasLeft ? [...url.searchParams] : [])
    if (value === service.key || hasSecret(value)) url.searchParams.delete(key, value);
  for (const [key, value] of new URLSearchParams(hasLeft ? "" : service.query))
    if (!url.searchParams.has(key)) url.searchParams.append(key, value);
  if (status === 303) return { ...request, url, method: method === "HEAD" ? method : "GET", body: undefined };
  // Servers send a 302 both for work that is done and for work that is not, so neither a GET nor a repeat is safe.
  if (status === 302 && !isSafe(method))
    throw refusal(`That does not say whether the ${method} was carried out, so check before you repeat it.`);
  if (hasLeft && ((status === 301 && !isSafe(method)) || (body && hasSecret(body.bytes.toString()))))
    throw refusal(
      'Nothing was done, since credentials do not go to another origin. Its author has to correct "baseUrl".',
    );
  return { ...request, url };
}
