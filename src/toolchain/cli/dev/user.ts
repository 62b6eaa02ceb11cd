import type { UserMessage } from "../../../core/protocol/user.js";
import { printable } from "../../../core/util/text.js";
import type { Ask, Deliver, Witness } from "../../dev/extension-process.js";
import type { EmbeddedHost } from "../../embedded-host/host.js";
import type { Questions } from "../../inspector/questions.js";

/** The ways from an extension to the person who runs `golem dev`. */
export interface DevUser {
  ask: Ask;
  deliver: Deliver;
  witness?: Witness;
}

/** Tells the host's subscribers what the person was asked, and how they answered. */
export function witnessed({ events }: EmbeddedHost, extension: string, user: DevUser): DevUser & { witness: Witness } {
  const report = (call: string | undefined, message: UserMessage, answer: string | undefined): void =>
    void events.emit("user-answered", { extension, call, message, answer });
  return {
    witness(call, message, answer) {
      user.witness?.(call, message, answer);
      report(call, message, answer);
    },
    async ask(question) {
      const approved = await user.ask(question);
      // One that could not be asked here comes again as a message.
      if (approved !== undefined) report(question.call, approvalOf(question), approved ? "yes" : "no");
      return approved;
    },
    async deliver(message, signal, call) {
      const { answer } = await user.deliver(message, signal, call);
      report(call, message, answer);
      return { answer };
    },
  };
}

/** Asks in the inspector and at the terminal together, and takes the first answer. */
export function withInspector(
  questions: Questions,
  extension: string,
  terminal: DevUser & { canAsk(): boolean },
): DevUser {
  const always = new Set<string>();
  // The terminal's question is withdrawn when the inspector has the answer.
  const ignore = (): void => {};
  return {
    witness: (call, message, answer) => questions.open(extension, message, call).answer(answer),
    async ask(question) {
      if (always.has(question.tool)) return true;
      const { answered, answer, signal } = questions.open(
        extension,
        approvalOf(question),
        question.call,
        question.signal,
      );
      terminal
        .ask({ ...question, signal })
        .then((approved) => approved === undefined || answer(approved ? "yes" : "no"), ignore);
      const given = await answered;
      if (given === "always") always.add(question.tool);
      return given === "yes" || given === "always";
    },
    async deliver(message, stop, call) {
      const { answered, answer, signal } = questions.open(extension, message, call, stop);
      if (message.kind === "tell" || terminal.canAsk())
        terminal.deliver(message, signal).then((typed) => answer(typed.answer), ignore);
      return { answer: await answered };
    },
  };
}

function approvalOf({ tool, args, hints }: Parameters<Ask>[0]): UserMessage {
  return {
    kind: "approve",
    text: printable(`Allow ${tool} ${args}${hints ? ` (${hints})` : ""}?`),
    subject: `${tool} ${args}`,
  };
}
