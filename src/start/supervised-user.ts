import { pathOf } from "../core/extension/call-path.js";
import type { Extension, StandIn } from "../core/extension/extension.js";
import { terminalPrompt } from "../core/extension/prompts.js";
import type { Answer, Request, Supervisor } from "./supervision.js";

/** The person as a supervisor has them: at its terminal, or scripted by a test. */
export class SupervisedUser implements StandIn {
  readonly #supervisor: Supervisor;
  readonly #open = new Map<number, (answer: Answer) => void>();
  #lastId = 0;

  constructor(supervisor: Supervisor) {
    this.#supervisor = supervisor;
    supervisor.on("answer", ({ id, ...answer }) => this.#open.get(id)?.(answer));
  }

  readonly askTerminal: Extension["askTerminal"] = async (asked, call) =>
    (await this.#request({ type: "ask", ...terminalPrompt(asked), call: call && pathOf(call) }, asked.signal)).approved;

  readonly isNeeded: StandIn["isNeeded"] = async (signal) =>
    (await this.#request({ type: "stands-in" }, signal)).standsIn === true;

  readonly deliver: StandIn["deliver"] = async (message, signal, call) => {
    const { answer, error } = await this.#request(
      { type: "user-message", message, call: call && pathOf(call) },
      signal,
    );
    if (error !== undefined) throw new Error(error);
    return { answer };
  };

  readonly witness: StandIn["witness"] = async (message, answer, call) => {
    await this.#request(
      { type: "chat-answered", message, answer, call: call && pathOf(call) },
      new AbortController().signal,
    );
  };

  async #request(request: Request, signal: AbortSignal): Promise<Answer> {
    signal.throwIfAborted();
    const id = ++this.#lastId;
    const withdraw = (): void => {
      this.#supervisor.tell({ type: "withdraw", id });
      this.#open.get(id)?.({});
    };
    signal.addEventListener("abort", withdraw);
    this.#supervisor.tell({ ...request, id });
    const answer = await new Promise<Answer>((resolve) => this.#open.set(id, resolve));
    signal.removeEventListener("abort", withdraw);
    this.#open.delete(id);
    return answer;
  }
}
