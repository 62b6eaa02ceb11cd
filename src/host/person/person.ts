import { pathOf } from "../../core/extension/call-path.js";
import type { Extension } from "../../core/extension/extension.js";
import type { LocalPerson, Person } from "../../core/person/person.js";

/** The person in the chat channels that the host lists, and at hand where `local` is given. */
export function personInChats(extension: Extension, local?: LocalPerson): Person {
  const alwaysAllowed = new Set<string>();
  return {
    async approve(approval) {
      const { approveByMessage, promptFor, turnOf } = await import("../../core/person/approval.js");
      const turn = await turnOf(extension, approval.call);
      if (alwaysAllowed.has(approval.answerKey) && !turn.isFromOutside) return undefined;
      const prompt = { ...promptFor(extension, approval), ...turn };
      const isApproved = await local?.approve?.(prompt, approval.signal, pathOf(approval.call));
      if (isApproved !== undefined) return isApproved ? undefined : "approval was refused";
      return approveByMessage(extension, approval, { medium: "chat", alwaysAllowed, prompt });
    },
    routeTo: async (destination, signal) =>
      (await import("./routes.js")).findRoute({ extension, local }, destination, signal),
    inboxFor: async (...request) => (await import("./routes.js")).findInbox({ extension, local }, ...request),
  };
}
