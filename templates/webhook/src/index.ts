import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { agent, log, onStart, onStop, ToolError } from "golem-agent-sdk";
import readBody from "raw-body";
import { Webhook } from "standardwebhooks";

/** An event holds 64 KiB, and quoting a body as JSON may double it. */
const BODY_BYTES = 30 * 1024;

let url: string | undefined;

// Of two copies of this extension, only one can have the port.
onStart(listen, { exclusive: true });

async function listen(): Promise<void> {
  const { WEBHOOK_SECRET = "", WEBHOOK_HOST, WEBHOOK_PORT } = process.env;
  const verifier = verifierFor(WEBHOOK_SECRET);
  const server = createServer({ requestTimeout: 30_000 }, async (request, response) => {
    const [status, text] = await receive(request, verifier).catch(failureOf);
    response.writeHead(status, { "content-type": "text/plain", connection: "close" }).end(text);
  });
  await once(server.listen(Number(WEBHOOK_PORT), WEBHOOK_HOST), "listening");
  onStop(() => server.close());
  const { address, family, port } = server.address() as AddressInfo;
  url = `http://${family === "IPv6" ? `[${address}]` : address}:${port}/`;
  log.info(`listening at ${url}`);
}

function verifierFor(secret: string): Webhook {
  try {
    return new Webhook(secret);
  } catch {
    throw new Error("WEBHOOK_SECRET must be Base64. Make one with: echo whsec_$(openssl rand -base64 32)");
  }
}

async function receive(request: IncomingMessage, verifier: Webhook): Promise<[status: number, text: string]> {
  if (request.method !== "POST") return [405, "Use POST."];
  const body = await readBody(request, { length: request.headers["content-length"], limit: BODY_BYTES });
  const headers = request.headers as Record<string, string>;
  try {
    verifier.verify(body, headers, { jsonParse: false });
  } catch (error) {
    return [401, (error as Error).message];
  }
  // The body stays text, since parsing would round a long id. A sender that tries again sends the same webhook-id.
  await agent.wake(process.env.WEBHOOK_PROMPT ?? "", {
    data: body.toString(),
    key: headers["webhook-id"],
    quiet: true,
  });
  return [202, "Stored."];
}

/** A sender tries again after a 503. */
function failureOf(error: Error & { status?: number }): [status: number, text: string] {
  const isTooLarge = error.status === 413 || (error instanceof ToolError && error.kind === "invalid_input");
  if (isTooLarge) return [413, `The body may have ${BODY_BYTES} bytes of text.`];
  if (error.status) return [error.status, error.message];
  log.error("a delivery was not stored", error);
  return [503, "It was not stored. Try again later."];
}

/**
 * Tell the address at which webhooks are received.
 * @readonly
 */
export function webhookAddress(): string {
  if (!url) throw new ToolError("another copy of this extension has the port. Its log names the address.");
  return url;
}

export const tools = [webhookAddress];
