import { currentScope } from "../call/call.js";
import { callerWithin } from "../call/caller.js";
import type { CallHandler } from "../call/tool-run.js";
import type { Definition, Listing } from "./definition.js";

/** Records that a tool set holds the tool, so that its own `call` goes through that set. */
export function addListing(definition: Definition, listing: Listing): void {
  definition.listing = listing;
  // A `tool()` made by a copy of the first release looks here, and does not know which of our calls is running.
  const performer =
    (name: string): CallHandler =>
    (args, request) => {
      const scope = currentScope();
      const unlink = scope?.cancellation.onCancel((reason) => request.cancellation.cancel(reason));
      const nested = {
        ...request,
        caller: callerWithin(scope?.call),
        parent: scope?.call,
        parentTicket: scope?.ticket,
      };
      return handlerOf(definition, name)(args, nested).finally(unlink);
    };
  Object.assign(definition, { home: { name: listing.name, registry: { performer } } });
}

/** Calls a listed tool, or another of its set. */
export function handlerOf(definition: Definition, otherName?: string): CallHandler {
  const { catalog, name } = definition.listing as Listing;
  return catalog.handler(otherName ?? name);
}
