import type { ApprovalPrompt, LocalPerson } from "../../../core/person/person.js";
import type { UserMessage } from "../../../core/protocol/user.js";
import { printable } from "../../../core/util/text.js";
import type { UserExchange } from "../../embedded-host/events.js";
import type { EmbeddedHost } from "../../embedded-host/host.js";
import type { Questions } from "../../inspector/questions.js";
import { approvalQuestion } from "../terminal/person.js";

/** The person who runs `golem dev`. */
export type DevPerson = LocalPerson & Required<Pick<LocalPerson, "approve">>;

/** Tells the host's subscribers what the person was asked, and how they answered. */
export function witnessed({ events }: EmbeddedHost, extension: string, person: DevPerson): DevPerson {
  /** Gives the way to tell of the answer. */
  function report(exchange: UserExchange): (answer: string | undefined) => void {
    events.emit("user-asked", exchange);
    return (answer) => void events.emit("user-answered", exchange, answer);
  }
  return {
    witness(message, answer, call) {
      person.witness?.(message, answer, call);
      report({ extension, message, call })(answer);
    },
    async approve(prompt, signal, call) {
      const answered = report({ extension, message: approvalOf(prompt), call, signal });
      const isApproved = await person.approve(prompt, signal, call);
      if (isApproved !== undefined) answered(isApproved ? "yes" : "no");
      return isApproved;
    },
    async deliver(message, signal, call) {
      const answered = report({ extension, message, call, signal });
      const answer = await person.deliver(message, signal, call);
      answered(answer);
      return answer;
    },
  };
}

/** Asks in the inspector and at the terminal together, and takes the first answer. */
export function withInspector(
  questions: Questions,
  extension: string,
  terminal: DevPerson & { canAsk(): boolean },
): DevPerson {
  const always = new Set<string>();
  // The terminal's question is withdrawn when the inspector has the answer.
  const ignore = (): void => {};
  return {
    witness: (message, answer, call) => questions.open(extension, message, call).answer(answer),
    async approve(prompt, stop, call) {
      if (always.has(prompt.tool) && !prompt.isFromOutside) return true;
      const { answered, answer, signal } = questions.open(extension, approvalOf(prompt), call, stop);
      terminal
        .approve(prompt, signal)
        .then((isApproved) => isApproved === undefined || answer(isApproved ? "yes" : "no"), ignore);
      const given = await answered;
      if (given === "always") always.add(prompt.tool);
      return given === "yes" || given === "always";
    },
    deliver(message, stop, call) {
      const { answered, answer, signal } = questions.open(extension, message, call, stop);
      if (message.kind === "tell" || terminal.canAsk()) terminal.deliver(message, signal).then(answer, ignore);
      return answered;
    },
  };
}

function approvalOf(prompt: ApprovalPrompt): UserMessage {
  return {
    kind: "approve",
    text: printable(approvalQuestion(prompt)),
    subject: `${prompt.tool} ${prompt.args}`,
  };
}
