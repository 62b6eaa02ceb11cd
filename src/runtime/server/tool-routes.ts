import { describeThrown } from "../../protocol/thrown.js";
import { CALL_HEADER } from "../../remote/envelope.js";
import type { Answer } from "../../tools/answer.js";
import { asToolError, statusOf } from "../../tools/failures.js";
import { directCaller } from "../../tools/invocation.js";
import type { Registry } from "../../tools/registry.js";
import { cutToFit } from "../../tools/results.js";
import { readJsonBody, refuseUnread } from "./body.js";
import { type Exchange, respond, respondError, TEXT_BUDGET } from "./exchange.js";

export const TOOLS_PATH = "/v1/tools";

const HOST = directCaller("host");

export function routeToTools(exchange: Exchange, path: string, registry: Registry): void {
  const { method, headers } = exchange.request;
  const name = toolNameIn(path);
  if (method === "GET" && name !== undefined && headers[CALL_HEADER]) {
    const tools = registry.surface().filter((tool) => !name || tool.name === name);
    respond(exchange, 200, JSON.stringify({ tools }));
  } else if (method !== "POST" || !name) refuseUnread(exchange, 404, "not found");
  else if (!headers[CALL_HEADER]) readJsonBody(exchange, (args) => answerHost(exchange, registry, name, args));
  else {
    import("./typed-calls.js")
      .then(({ answerExtension }) => answerExtension(exchange, registry, name))
      .catch((error) => refuseUnread(exchange, 400, describeThrown(error)));
  }
}

/** Valid names need no percent-encoding, so none is undone. */
function toolNameIn(path: string): string | undefined {
  if (path.length > TOOLS_PATH.length && path[TOOLS_PATH.length] !== "/") return undefined;
  return path.slice(TOOLS_PATH.length + 1, path.endsWith("/") ? -1 : undefined);
}

function answerHost(exchange: Exchange, registry: Registry, name: string, args: unknown): void {
  const succeed = ({ text }: Answer): void =>
    respond(exchange, 200, `{"result":${JSON.stringify(cutToFit(text, TEXT_BUDGET))}}`);
  const fail = (thrown: unknown): void => {
    const error = asToolError(name, thrown);
    respondError(exchange, statusOf(error), error.message);
  };
  try {
    const answer = registry.answer(name, args, { caller: HOST, cancellation: exchange.cancellation });
    if (answer instanceof Promise) answer.then(succeed, fail);
    else succeed(answer);
  } catch (error) {
    fail(error);
  }
}
