import type { Cancellation } from "../call/cancellation.js";
import type { Ticket } from "../call/lock.js";
import { STRICTEST_FIRST } from "../call/rules.js";
import type { Policy, ResolvedTool, ToolLookup } from "../call/tool.js";
import type { Approve, Middleware, ToolCall } from "../call/types.js";
import type { Listing } from "./definition.js";

/**
 * Finds a tool that is listed in several places, for a call that names none of them. Each place may have been given
 * guards of its own, so the call takes them all. Each guard sees the name that the tool has in its own set.
 */
export function jointLookup(listings: Listing[]): ToolLookup {
  const bySet = [...new Map(listings.map((listing) => [listing.catalog, listing])).values()];
  const approvers = bySet.filter(({ catalog }) => catalog.policy.approver.approve);
  const approve: Approve = async (call) => {
    for (const { catalog, name } of approvers) {
      if ((await catalog.policy.approver.approve?.(renamed(call, name))) !== true) return false;
    }
    return true;
  };
  return {
    extension: (listings[0] as Listing).catalog.extension,
    policy: {
      middleware: bySet.flatMap(({ catalog, name }) => catalog.policy.middleware.map((wrap) => underName(name, wrap))),
      approver: {
        approve: approvers.length > 0 ? approve : undefined,
        timeout: Math.max(
          ...(approvers.length > 0 ? approvers : bySet).map(({ catalog }) => catalog.policy.approver.timeout),
        ),
      },
      // Always in one order, or two calls could each hold a lock that the other waits for.
      lock: allOf(bySet.toSorted((a, b) => a.catalog.id - b.catalog.id).map(({ catalog }) => catalog.policy.lock)),
    },
    find() {
      const strictness = ({ rules }: ResolvedTool): number => STRICTEST_FIRST.indexOf(rules.rule);
      const tools = listings.map(({ catalog, name }) => catalog.find(name));
      const found = tools.reduce((strictest, tool) => (strictness(tool) <= strictness(strictest) ? tool : strictest));
      return { ...found, rules: { ...found.rules, names: tools.flatMap(({ rules }) => rules.names) } };
    },
  };
}

function underName(name: string, wrap: Middleware): Middleware {
  return (call, next) => {
    const view = renamed(call, name);
    return wrap(view, (onward = view) => next(onward));
  };
}

function renamed(call: ToolCall, name: string): ToolCall {
  return call.name === name ? call : { ...call, name };
}

function allOf(locks: Policy["lock"][]): Policy["lock"] {
  const unlock = (ticket: Ticket): void => {
    for (const lock of locks) lock.unlock(ticket);
  };
  function acquire(ticket: Ticket, cancellation: Cancellation, from = 0): Promise<void> | undefined {
    for (let index = from; index < locks.length; index++) {
      const waiting = locks[index]?.acquire(ticket, cancellation);
      if (!waiting) continue;
      return waiting.then(
        () => acquire(ticket, cancellation, index + 1),
        (reason) => {
          unlock(ticket);
          throw reason;
        },
      );
    }
    return undefined;
  }
  return { acquire, unlock };
}
