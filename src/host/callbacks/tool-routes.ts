import { Call } from "../../core/call/call.js";
import { directCaller, TASK_HEADER } from "../../core/call/caller.js";
import { Cancellation } from "../../core/call/cancellation.js";
import { dispatch } from "../../core/call/dispatch.js";
import { asToolError, statusOf } from "../../core/call/failures.js";
import { cutToFit } from "../../core/call/results/text.js";
import type { Catalog } from "../../core/catalog/catalog.js";
import { PARENT_HEADER } from "../../core/extension/call-path.js";
import type { ToolError } from "../../core/protocol/errors.js";
import { describeThrown } from "../../core/util/thrown.js";
import { type HostTasks, isLate } from "../../features/tasks/lazy.js";
import { readJsonBody, refuseUnread } from "../http/body.js";
import { writeInBurst } from "../http/burst.js";
import { type Exchange, respond, respondError, TEXT_BUDGET } from "../http/exchange.js";
import { CALL_HEADER } from "../remote/envelope.js";

export const TOOLS_PATH = "/v1/tools";

const HOST = directCaller("host");

export function routeToTools(exchange: Exchange, path: string, catalog: Catalog, tasks: HostTasks): void {
  const { method, headers } = exchange.request;
  const name = toolNameIn(path);
  if (method === "GET" && name !== undefined && headers[CALL_HEADER]) {
    respond(exchange, 200, JSON.stringify({ tools: catalog.surface(name) }));
  } else if (method !== "POST" || !name) refuseUnread(exchange, 404, "not found");
  else if (!headers[CALL_HEADER]) readJsonBody(exchange, (args) => answerHost(exchange, catalog, tasks, name, args));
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

function answerHost(exchange: Exchange, catalog: Catalog, tasks: HostTasks, name: string, args: unknown): void {
  const { request, cancellation } = exchange;
  const carrier = request.headers;
  const remoteParent = carrier[PARENT_HEADER] as string | undefined;
  const call = new Call(catalog, name, args, { caller: HOST, cancellation, remoteParent, carrier, wantsText: true });
  const answering = tasks.answer(call);
  if (!answering) runForHost(exchange, call, tasks);
  else
    answering.then(
      (text) => (text === undefined ? runForHost(exchange, call, tasks) : respondWith(exchange, text)),
      (error) => respondWithFailure(exchange, asToolError(call, error)),
    );
}

/** Answers with the call's result, or with word that it has become a task, whichever comes first. */
function runForHost(exchange: Exchange, call: Call, tasks: HostTasks): void {
  let becoming: Promise<void> | undefined;
  function becomeTask(): Promise<void> {
    // The host's connection may close from now on, and the call goes on.
    exchange.cancellation = new Cancellation();
    becoming ??= tasks.add(call).then(
      (notice) => respondWith(exchange, notice),
      (thrown) => {
        const error = asToolError(call, thrown);
        call.cancellation.cancel(error);
        respondWithFailure(exchange, error);
      },
    );
    return becoming;
  }
  function isAwaited(): boolean {
    exchange.call = undefined;
    if (isLate(call)) void becomeTask();
    return becoming === undefined;
  }
  exchange.call = call;
  call.becomeTask = becomeTask;
  dispatch(call).then(
    ({ text = "" }) => isAwaited() && respondWith(exchange, text),
    (error: ToolError) => isAwaited() && respondWithFailure(exchange, error),
  );
  if (call.carrier?.[TASK_HEADER]) void becomeTask();
}

function respondWith(exchange: Exchange, text: string): void {
  writeInBurst(() => respond(exchange, 200, `{"result":${JSON.stringify(cutToFit(text, TEXT_BUDGET))}}`));
}

function respondWithFailure(exchange: Exchange, error: ToolError): void {
  respondError(exchange, statusOf(error), error.message);
}
