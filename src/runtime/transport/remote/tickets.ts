import { randomUUID } from "node:crypto";
import type { Hold } from "../../call/lock.js";
import { processWide } from "../../util/process-wide.js";

// A tool that holds its set's lock may call another extension, which calls back. The call that comes back must be
// known as that tool's own, or it would wait for the tool that waits for it.

const { lent, inherited } = processWide("holds", () => ({
  lent: new Map<string, Hold>(),
  inherited: new WeakMap<Hold, string[]>(),
}));

/** Names a hold for the length of an outgoing call, after the names that reached it from other extensions. */
export function lendHold(hold: Hold | undefined): { holds: string[]; takeBack(): void } {
  if (!hold) return { holds: [], takeBack() {} };
  const name = randomUUID();
  lent.set(name, hold);
  let upstream: string[] | undefined;
  for (let link: Hold | undefined = hold; link && !upstream; link = link.parent) upstream = inherited.get(link);
  return { holds: [...(upstream ?? []), name], takeBack: () => lent.delete(name) };
}

/** The parent of an incoming call. */
export function holdOfCaller(holds: string[]): Hold {
  const hold = { exclusive: false, parent: lent.get(holds.findLast((name) => lent.has(name)) ?? "") };
  inherited.set(hold, holds);
  return hold;
}
