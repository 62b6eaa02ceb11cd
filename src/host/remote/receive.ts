import type { Readable } from "node:stream";
import { asToolError, statusOf } from "../../core/call/failures.js";
import { startRun } from "../../core/call/tool-run.js";
import type { ToolRun } from "../../core/call/types.js";
import type { Catalog } from "../../core/catalog/catalog.js";
import { PARENT_HEADER } from "../../core/extension/call-path.js";
import type { FindCallers, Found } from "../../core/extension/events.js";
import type { Extension } from "../../core/extension/extension.js";
import { ToolError } from "../../core/protocol/errors.js";
import { nestsTooDeeply } from "../../core/protocol/json.js";
import { preview } from "../../core/schema/explain.js";
import { createPipe, writeAndWait } from "../../core/streams/pipe.js";
import { requestHeaders } from "../client/address.js";
import { httpRequest } from "../client/http.js";
import { readJsonBody, TOO_DEEP } from "../http/body.js";
import { type Exchange, respond } from "../http/exchange.js";
import { CALL_HEADER, decodeCallHeader, encodeFailure, encodeValue } from "./envelope.js";
import { FRAME, finishStream, frame, framesOf, readFrames, STREAM_TYPE } from "./frames.js";
import { ticketOfCaller } from "./tickets.js";

type Start = (args: unknown, stdin?: Readable) => ToolRun<unknown>;

const PULSE_MS = 250;

/** A call from code in another process, which gets the typed value and the streams. Throws on a malformed request. */
export async function answerExtension(exchange: Exchange, catalog: Catalog, name: string): Promise<void> {
  const { extension, request, cancellation } = exchange;
  const header = decodeCallHeader(String(request.headers[CALL_HEADER]));
  if (!header) throw new Error(`the ${CALL_HEADER} header is malformed`);
  if (!catalog.has(name)) {
    extension.log.warn(`refused a call from another extension: there is no tool ${preview(name)}`);
    return respond(
      exchange,
      404,
      encodeFailure(extension, new ToolError(`unknown tool: ${name}`, { kind: "not_found" }), false),
    );
  }
  const { origin, chain, holds, callersUrl } = header;
  const remoteParent = request.headers[PARENT_HEADER] as string | undefined;
  const parentTicket = ticketOfCaller(extension, holds);
  const from = {
    caller: { origin, chain },
    remoteParent,
    carrier: request.headers,
    findCallers: callersUrl ? askingAt(extension, callersUrl) : undefined,
    parentTicket,
    cancellation,
    isRemote: true,
  };
  const start: Start = (args, stdin) => startRun(catalog.handler(name), args, { stdin }, from);
  if (request.headers["content-type"] === STREAM_TYPE) return answerWithStreams(exchange, name, start);
  readJsonBody(exchange, async (args) => respond(exchange, ...(await responseTo(extension, name, start(args)))));
}

function askingAt({ host }: Extension, url: string): FindCallers {
  return async (findsOut) => {
    const options = { method: "GET", headers: requestHeaders(host.token) };
    const { body } = await httpRequest(findsOut ? `${url}?findsOut` : url, options);
    return ((await body.json()) as { callers?: Found[] }).callers;
  };
}

async function responseTo(
  extension: Extension,
  name: string,
  run: ToolRun<unknown>,
): Promise<[status: number, body: string]> {
  let error: ToolError;
  try {
    return [200, encodeValue(extension, name, await run.wait())];
  } catch (thrown) {
    error = asToolError({ extension, name }, thrown);
  }
  try {
    return [statusOf(error), encodeFailure(extension, error)];
  } catch {
    return [statusOf(error), encodeFailure(extension, new ToolError(error.message, { kind: error.kind }))];
  }
}

async function answerWithStreams(exchange: Exchange, name: string, start: Start): Promise<void> {
  const { extension, request, response } = exchange;
  const frames = readFrames(request);
  exchange.idleSweeps = 0;
  const { value: first } = await frames.next();
  exchange.idleSweeps = undefined;
  if (first?.kind !== FRAME.call) throw new Error("the first frame must hold the call");
  const text: string = first.bytes.toString();
  if (nestsTooDeeply(text)) throw new Error(TOO_DEEP);
  const call: { args: unknown; stdin: boolean } = JSON.parse(text);

  const stdin = createPipe();
  const run = start(call.args, call.stdin ? stdin.reader : undefined);
  async function feed(): Promise<void> {
    for await (const { kind, bytes } of frames) {
      if (kind === FRAME.stdin) await writeAndWait(stdin.writer, bytes);
      else if (kind === FRAME.end) finishStream(stdin.writer, JSON.parse(bytes.toString()));
    }
  }
  feed().catch((error) => stdin.writer.destroy(error));

  async function forward(stream: "stdout" | "stderr"): Promise<void> {
    for await (const parts of framesOf(extension.secrets, stream, run[stream])) await writeAndWait(response, ...parts);
  }
  response.writeHead(200, { "content-type": STREAM_TYPE }).flushHeaders();
  const pulse = setInterval(() => response.writableNeedDrain || response.write(frame(FRAME.pulse, "")[0]), PULSE_MS);
  const [, , [, body]] = await Promise.all([forward("stdout"), forward("stderr"), responseTo(extension, name, run)]);
  clearInterval(pulse);
  stdin.reader.destroy();
  response.end(Buffer.concat(frame(FRAME.answer, body)));
}
