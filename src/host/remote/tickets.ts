import { randomUUID } from "node:crypto";
import type { CallRequest } from "../../core/call/call.js";
import type { Ticket } from "../../core/call/lock.js";
import type { Extension } from "../../core/extension/extension.js";
import { CALLERS_PATH, type CallHeader } from "./envelope.js";

// A tool that holds its set's lock may call another extension, which calls back. The call that comes back must be
// known as that tool's own, or it would wait for the tool that waits for it.

/** Names a call and its ticket while it waits for another extension. The names that reached it come before its own. */
export function shareCall(
  { sharedTickets, sharedCalls, callbackUrl }: Extension,
  { parent, parentTicket: ticket }: CallRequest,
): Pick<CallHeader, "holds" | "callersUrl"> & { withdraw(): void } {
  const name = randomUUID();
  if (ticket) sharedTickets.set(name, ticket);
  if (parent) sharedCalls.set(name, parent);
  let link = ticket;
  while (link && !link.remoteNames) link = link.parent;
  return {
    holds: ticket ? [...(link?.remoteNames ?? []), name] : [],
    callersUrl: parent?.caller.origin === "host" && callbackUrl ? callbackUrl + CALLERS_PATH + name : undefined,
    withdraw() {
      sharedTickets.delete(name);
      sharedCalls.delete(name);
    },
  };
}

/** The parent of an incoming call. */
export function ticketOfCaller({ sharedTickets }: Extension, remoteNames: string[]): Ticket {
  const own = remoteNames.findLast((name) => sharedTickets.has(name));
  return { exclusive: false, parent: sharedTickets.get(own ?? "") as Ticket | undefined, remoteNames };
}
