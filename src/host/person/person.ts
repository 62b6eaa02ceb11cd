import { pathOf } from "../../core/extension/call-path.js";
import type { Extension } from "../../core/extension/extension.js";
import type { LocalPerson, Person } from "../../core/person/person.js";

/** The person in the chat channels that the host lists, and at hand where `local` is given. */
export function personInChats(extension: Extension, local?: LocalPerson): Person {
  const alwaysAllowed = new Set<string>();
  return {
    async approve(approval) {
      if (alwaysAllowed.has(approval.name)) return undefined;
      const { approveByMessage, promptFor } = await import("../../core/person/approval.js");
      const prompt = promptFor(extension, approval);
      const isApproved = await local?.approve?.(prompt, approval.signal, pathOf(approval.call));
      if (isApproved !== undefined) return isApproved ? undefined : "approval was refused";
      return approveByMessage(extension, approval, { medium: "chat", alwaysAllowed, prompt });
    },
    routeTo: async (destination, signal) =>
      (await import("./routes.js")).findRoute({ extension, local }, destination, signal),
  };
}
