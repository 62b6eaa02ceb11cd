import { Call } from "../call/call.js";
import { dispatch } from "../call/dispatch.js";
import type { CallHandler } from "../call/tool-run.js";
import type { Definition, Listing } from "./definition.js";
import { jointLookup } from "./joint-lookup.js";

/** Records that a tool set holds the tool, so that its own `call` goes through that set. */
export function addListing(definition: Definition, listing: Listing): void {
  const others = currentListings(definition).filter(
    ({ catalog, name }) => !catalog.isImplicit && (catalog !== listing.catalog || name !== listing.name),
  );
  definition.listings = [...others, listing];
}

/** Calls a listed tool, or another of its sets. */
export function handlerOf(definition: Definition, otherName?: string): CallHandler {
  const listings = currentListings(definition);
  // A tool that has been removed from every set is unknown, as its last set will say.
  const last = (listings.at(-1) ?? definition.listings?.at(-1)) as Listing;
  if (otherName !== undefined)
    return (listings.findLast(({ catalog }) => catalog.has(otherName)) ?? last).catalog.handler(otherName);
  if (listings.length <= 1) return last.catalog.handler(last.name);
  return async (args, request) => (await dispatch(new Call(jointLookup(listings), last.name, args, request))).value;
}

function currentListings(definition: Definition): Listing[] {
  return (definition.listings ?? []).filter(({ catalog, name }) => catalog.has(name, definition));
}
