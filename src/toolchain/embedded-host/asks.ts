import type { EventEmitter } from "node:events";
import { SetupError } from "../../core/protocol/errors.js";
import type { LocalModel, ModelAnswer, ModelChoice, ModelQuestion } from "../../core/protocol/model.js";
import type { Message } from "../../core/protocol/wire.js";
import { askProvider, failureOf, noModel } from "../../host/providers/answer.js";
import { providersIn } from "../../host/providers/directory.js";
import { type Ask, type HostEvents, hostCallOf } from "./events.js";
import type { ExtensionCalls } from "./extension-calls.js";
import { offersProvider, type Registrations } from "./registrations.js";

/** Gives the text of an answer. */
export type Answerer = (messages: Message[], signal: AbortSignal) => Promise<string>;

/** `provider:model`, where the model's own name may hold colons. */
export function readModelName(name: string): ModelChoice {
  const [, provider, model] = /^([^:]+):(.+)$/.exec(name) ?? [];
  if (!provider || !model) throw new SetupError(`a model is named as provider:model, and "${name}" is not.`);
  return { provider, model };
}

/** Answers the extensions' `model.ask`. They ask here, and not through conf.json, so that no trial uses the real Golem's model. */
export class Asks {
  /** As `provider:model`. */
  model: string | undefined;
  /** Answers in place of any model. */
  script: Answerer | undefined;
  /** By the id of a host's call that is being replayed. They come before the script. */
  readonly replayed = new Map<string, Answerer>();
  /** How to give this host a model. */
  advice = "start `golem dev` with --model <provider>:<model>. The provider may be one that is installed.";
  readonly #events: EventEmitter<HostEvents>;
  readonly #registrations: Registrations;
  readonly #calls: ExtensionCalls;
  readonly #token: string;
  /** By the id of a host's call, the model that the inspector has chosen for its turn. */
  readonly #chosen = new Map<string, string>();

  constructor(events: EventEmitter<HostEvents>, registrations: Registrations, calls: ExtensionCalls, token: string) {
    this.#calls = calls;
    this.#events = events;
    this.#registrations = registrations;
    this.#token = token;
    events.on("tool-called", ({ id, turn }) => turn?.options.model && this.#chosen.set(id, turn.options.model));
  }

  /** It rejects only with a `ToolError`. */
  readonly answer: LocalModel = async (question, signal, call) => {
    const model = this.script ? undefined : (this.#chosen.get(hostCallOf(call)) ?? this.model);
    const ask: Ask = { call, model, messages: question.messages, signal };
    this.#events.emit("ask-began", ask);
    try {
      const answer = await this.#answer(ask, question);
      this.#events.emit("ask-ended", ask, answer.text, false);
      return answer;
    } catch (thrown) {
      const error = failureOf(thrown);
      this.#events.emit("ask-ended", ask, error.message, true);
      throw error;
    }
  };

  async #answer({ call, model: name, messages, signal }: Ask, question: ModelQuestion): Promise<ModelAnswer> {
    const given = this.replayed.get(hostCallOf(call)) ?? this.script;
    if (given) return { text: await given(messages, signal) };
    if (!name) throw noModel(this.advice);
    const { provider: id, model } = readModelName(name);
    const owner = await this.#registrations.owner(offersProvider(id));
    const provider = providersIn(owner ? [owner] : [], this.#token, this.#calls.takerOfNotes(messages)).find(
      (one) => one.id === id,
    );
    if (!provider) throw noModel(`no running extension has the provider "${id}".`);
    return askProvider(provider, model, question, signal);
  }
}
