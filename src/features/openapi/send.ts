import { bodyIn } from "../../core/call/results/contents.js";
import { ToolError } from "../../core/protocol/errors.js";
import { parseJson, quoteLongIntegers } from "../../core/protocol/json.js";
import { describeThrown } from "../../core/util/thrown.js";
import { patientFetch } from "../../host/client/patient-fetch.js";
import { isWebAddress } from "./config.js";
import { type ApiCall, type ApiRequest, requestOf } from "./request.js";

const REDIRECTS = [301, 302, 303, 307, 308];
const MOST_REDIRECTS = 10;

/** Makes one operation's request. Gives the answer's JSON or text, or a `Blob`. */
export async function send(call: ApiCall): Promise<unknown> {
  const { name, service, signal } = call;
  const request = await requestOf(call);
  try {
    const response = await follow(request, signal);
    const body = await bodyIn(service.extension, response, name, signal);
    if (!body?.bytes.length) return withoutBody(request, response);
    const { type, bytes, text } = body;
    if (text === undefined) return new Blob([bytes], { type });
    const json = /json/.test(type) ? parseJson(quoteLongIntegers(text)) : undefined;
    return json === undefined ? text : json;
  } catch (error) {
    if (error instanceof ToolError) throw error;
    const message = `${service.label} gave no usable answer at ${request.url.origin}: ${describeThrown(error)}`;
    throw new ToolError(message, { kind: "unavailable", cause: error });
  }
}

function withoutBody({ method }: ApiRequest, { status, headers }: Response): unknown {
  const { "set-cookie": cookie, ...shown } = Object.fromEntries(headers);
  if (method === "HEAD") return { status, headers: shown };
  return shown.location ? { status, location: shown.location } : undefined;
}

/** `fetch` itself would hold back only `Authorization` and cookies from another origin, and a key may be in any header. */
async function follow(first: ApiRequest, signal: AbortSignal): Promise<Response> {
  let { url, method, headers, body } = first;
  for (let count = 0; count <= MOST_REDIRECTS; count++) {
    const all = { ...(body && { "content-type": body.type }), ...headers };
    const response = await patientFetch(url, { method, headers: all, body: body?.bytes, signal, redirect: "manual" });
    const { status } = response;
    const location = REDIRECTS.includes(status) && response.headers.get("location");
    if (!location) return response;
    await response.body?.cancel();
    const next = new URL(location, url);
    if (!isWebAddress(next.href)) throw new Error(`it redirects to a ${next.protocol} address`);
    if (next.origin !== url.origin) headers = {};
    if (status === 303 ? method !== "HEAD" : status < 303 && method === "POST") [method, body] = ["GET", undefined];
    url = next;
  }
  throw new Error(`it redirects more than ${MOST_REDIRECTS} times`);
}
