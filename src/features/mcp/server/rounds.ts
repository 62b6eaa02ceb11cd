import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import {
  type CallToolRequestParams,
  type CallToolResult,
  type InputRequiredResult,
  inputRequired,
  inputResponse,
  ProtocolError,
  ProtocolErrorCode,
} from "@modelcontextprotocol/server";
import { deferred } from "../../../core/util/waiting.js";
import { ClientCall, type Peer, type Request } from "./client-call.js";
import type { Form, Reply } from "./forms.js";

/** How long the result of a call that has ended is kept for a client that has not come back. */
const RESULT_KEPT_MS = 10 * 60_000;

type Run = (call: ClientCall) => Promise<CallToolResult>;

interface Question {
  form: Form;
  isSent: boolean;
  settle(reply: Reply): void;
}

/**
 * From 2026-07-28, a server asks by ending the request with its questions, and the client repeats the request with the
 * answers. A tool must not run twice, so its call waits here, and the repeated request takes it up again.
 */
export class Rounds {
  /** By a random name that only the call's own client is told, and that is good for one request. */
  readonly #waiting = new Map<string, CallInRounds>();

  async answer(
    params: CallToolRequestParams,
    request: Request,
    peer: Peer,
    run: Run,
  ): Promise<CallToolResult | InputRequiredResult> {
    const state = request.requestState<string>();
    const call = state === undefined ? new CallInRounds(params, peer, run) : this.#take(state, params);
    const result = await call.round(request);
    if (result) return result;
    const requestState = randomUUID();
    this.#waiting.set(requestState, call);
    void call.ended.then(() => {
      if (this.#waiting.has(requestState)) setTimeout(() => this.#waiting.delete(requestState), RESULT_KEPT_MS).unref();
    });
    return inputRequired({ inputRequests: call.takeQuestions(), requestState });
  }

  #take(state: string, params: CallToolRequestParams): CallInRounds {
    const call = this.#waiting.get(state);
    if (!call?.isRepeatedBy(params)) {
      throw new ProtocolError(
        ProtocolErrorCode.InvalidParams,
        "no call with this name and these arguments waits under that requestState. It is used up or has expired, and the tool may have run.",
      );
    }
    this.#waiting.delete(state);
    return call;
  }
}

class CallInRounds {
  readonly #params: CallToolRequestParams;
  readonly #call: ClientCall;
  readonly #run: Run;
  readonly #questions = new Map<string, Question>();
  #result: Promise<CallToolResult> | undefined;
  #asked = deferred<undefined>();
  #count = 0;

  constructor(params: CallToolRequestParams, peer: Peer, run: Run) {
    // The tool may change its arguments in place.
    this.#params = structuredClone(params);
    this.#call = new ClientCall(peer, (form, signal) => this.#ask(form, signal));
    this.#run = run;
  }

  get ended(): Promise<unknown> {
    return Promise.allSettled([this.#result]);
  }

  isRepeatedBy({ name, arguments: args = {} }: CallToolRequestParams): boolean {
    return name === this.#params.name && isDeepStrictEqual(args, this.#params.arguments ?? {});
  }

  /** Gives the result, or nothing as soon as there is a question for the client. */
  round(request: Request): Promise<CallToolResult | undefined> {
    return this.#call.during(request, () => {
      this.#asked = deferred();
      for (const [key, question] of this.#questions) {
        const reply = inputResponse(request.inputResponses, key);
        if (question.isSent && reply.kind === "elicit") question.settle(reply);
        else this.#asked.resolve(undefined);
      }
      this.#result ??= this.#run(this.#call);
      return Promise.race([this.#result, this.#asked.promise]);
    });
  }

  takeQuestions(): InputRequiredResult["inputRequests"] {
    for (const question of this.#questions.values()) question.isSent = true;
    return Object.fromEntries([...this.#questions].map(([key, { form }]) => [key, inputRequired.elicit(form)]));
  }

  #ask(form: Form, signal: AbortSignal): Promise<Reply | undefined> {
    return new Promise((resolve, reject) => {
      const key = `question-${++this.#count}`;
      const settle = (reply?: Reply): void => {
        this.#questions.delete(key);
        if (question.isSent) resolve(reply);
        else reject(new Error("the MCP client did not come back for it"));
      };
      const question: Question = { form, isSent: false, settle };
      this.#questions.set(key, question);
      signal.addEventListener("abort", () => settle());
      this.#asked.resolve(undefined);
    });
  }
}
