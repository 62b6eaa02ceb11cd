import { directCaller } from "../../core/call/caller.js";
import { statusOf } from "../../core/call/failures.js";
import { cutToFit } from "../../core/call/results/text.js";
import type { Catalog } from "../../core/catalog/catalog.js";
import { PARENT_HEADER } from "../../core/extension/call-path.js";
import type { ToolError } from "../../core/protocol/errors.js";
import { describeThrown } from "../../core/util/thrown.js";
import { readJsonBody, refuseUnread } from "../http/body.js";
import { writeInBurst } from "../http/burst.js";
import { type Exchange, respond, respondError, TEXT_BUDGET } from "../http/exchange.js";
import { CALL_HEADER } from "../remote/envelope.js";

export const TOOLS_PATH = "/v1/tools";

const HOST = directCaller("host");

export function routeToTools(exchange: Exchange, path: string, catalog: Catalog): void {
  const { method, headers } = exchange.request;
  const name = toolNameIn(path);
  if (method === "GET" && name !== undefined && headers[CALL_HEADER]) {
    respond(exchange, 200, JSON.stringify({ tools: catalog.surface(name) }));
  } else if (method !== "POST" || !name) refuseUnread(exchange, 404, "not found");
  else if (!headers[CALL_HEADER]) readJsonBody(exchange, (args) => answerHost(exchange, catalog, name, args));
  else {
    import("../remote/receive.js")
      .then(({ answerExtension }) => answerExtension(exchange, catalog, name))
      .catch((error) => refuseUnread(exchange, 400, describeThrown(error)));
  }
}

/** Valid names need no percent-encoding, so none is undone. */
function toolNameIn(path: string): string | undefined {
  if (path.length > TOOLS_PATH.length && path[TOOLS_PATH.length] !== "/") return undefined;
  return path.slice(TOOLS_PATH.length + 1, path.endsWith("/") ? -1 : undefined);
}

function answerHost(exchange: Exchange, catalog: Catalog, name: string, args: unknown): void {
  const { headers } = exchange.request;
  const remoteParent = headers[PARENT_HEADER] as string | undefined;
  catalog
    .answer(name, args, { caller: HOST, cancellation: exchange.cancellation, remoteParent, carrier: headers })
    .then(
      ({ text = "" }) =>
        writeInBurst(() => respond(exchange, 200, `{"result":${JSON.stringify(cutToFit(text, TEXT_BUDGET))}}`)),
      (error: ToolError) => respondError(exchange, statusOf(error), error.message),
    );
}
