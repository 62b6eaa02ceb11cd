import type { UserMessage } from "../../../runtime/protocol/user.js";
import type { EmbeddedHost } from "../../host/host.js";
import type { Ask, Deliver, Witness } from "../../host/supervisor/extension-process.js";

/** The ways from an extension to the person who runs `golem dev`. */
export interface DevUser {
  ask: Ask;
  deliver: Deliver;
}

/** Tells the host's subscribers what the person was asked, and how they answered. */
export function witnessed({ events }: EmbeddedHost, extension: string, user: DevUser): DevUser & { witness: Witness } {
  const report = (call: string | undefined, message: UserMessage, answer: string | undefined): void =>
    void events.emit("user-answered", { extension, call, message, answer });
  return {
    witness: report,
    async ask(question) {
      const approved = await user.ask(question);
      const message: UserMessage = { kind: "approve", text: `Allow ${question.tool} ${question.args}?` };
      // One that could not be asked here comes again as a message.
      if (approved !== undefined) report(question.call, message, approved ? "yes" : "no");
      return approved;
    },
    async deliver(message, signal, call) {
      const { answer } = await user.deliver(message, signal, call);
      report(call, message, answer);
      return { answer };
    },
  };
}
