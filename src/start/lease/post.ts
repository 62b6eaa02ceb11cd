import type { TimeLimits } from "../../core/protocol/limits.js";
import type { HostAddress } from "../../host/client/address.js";

export interface HostReply {
  /** 0 when no answer came, and then `body` says why. */
  status: number;
  body: string;
}

export interface LeaseTerms {
  address: HostAddress;
  name: string;
  limits: TimeLimits;
}

/** On `node:http`, since loading undici would double the start-up of every extension. */
export function postToHost(
  { address: { url, token }, limits }: LeaseTerms,
  route: "register" | "heartbeat",
  body: string,
): Promise<HostReply> {
  const { request } = process.getBuiltinModule(
    /^https:/i.test(url) ? "node:https" : "node:http",
  ) as typeof import("node:http");
  const headers = { "content-type": "application/json", ...(token ? { authorization: `Bearer ${token}` } : {}) };
  return new Promise((resolve) => {
    const finish = (reply: HostReply): void => {
      clearTimeout(timer);
      resolve(reply);
    };
    const fail = (error: NodeJS.ErrnoException): void => finish({ status: 0, body: error.code ?? error.message });
    // Without the global agent, no proxy from the environment applies.
    const outgoing = request(`${url}/v1/extensions/${route}`, { method: "POST", headers, agent: false }, (response) => {
      let text = "";
      response.setEncoding("utf8").on("data", (piece: string) => {
        if (text.length < 65_536) text += piece;
      });
      response.on("end", () => finish({ status: response.statusCode ?? 0, body: text })).on("error", fail);
    });
    const timer = setTimeout(() => outgoing.destroy(new Error("no answer")), limits.hostAnswer);
    outgoing.on("error", fail).end(body);
  });
}

/** The host has judged the request, so sending it again would not help. */
export function isRefusal({ status }: HostReply): boolean {
  return status >= 400 && status < 500;
}
