import { randomUUID } from "node:crypto";
import type { Ticket } from "../../core/call/lock.js";
import type { Extension } from "../../core/extension/extension.js";

// A tool that holds its set's lock may call another extension, which calls back. The call that comes back must be
// known as that tool's own, or it would wait for the tool that waits for it.

/** Names a ticket for the length of an outgoing call, after the names that reached it from other extensions. */
export function shareTicket(
  { sharedTickets }: Extension,
  ticket: Ticket | undefined,
): { holds: string[]; withdraw(): void } {
  if (!ticket) return { holds: [], withdraw() {} };
  const name = randomUUID();
  sharedTickets.set(name, ticket);
  let link: Ticket | undefined = ticket;
  while (link && !link.remoteNames) link = link.parent;
  return { holds: [...(link?.remoteNames ?? []), name], withdraw: () => sharedTickets.delete(name) };
}

/** The parent of an incoming call. */
export function ticketOfCaller({ sharedTickets }: Extension, remoteNames: string[]): Ticket {
  const own = remoteNames.findLast((name) => sharedTickets.has(name));
  return { exclusive: false, parent: sharedTickets.get(own ?? "") as Ticket | undefined, remoteNames };
}
