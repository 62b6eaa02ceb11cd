import { isDeepStrictEqual } from "node:util";
import { isObject } from "../protocol/json.js";
import type { Mismatch } from "./explain.js";
import { DROP, type Fitted, fits } from "./findings.js";
import { choicesOf } from "./walk.js";

/** Of how a value fared with each branch of a union, the outcome that stands. `undefined` when none was clearly meant. */
export function chooseBranch(outcomes: Fitted[]): Fitted | undefined {
  const [best, ...others] = outcomes.filter(fits).sort((a, b) => a.cost - b.cost);
  const near = outcomes.filter((outcome) => !fits(outcome) && outcome.mismatches.every(isNearMiss));
  if (!best)
    return near.length === 1 ? near[0] : near.find(({ mismatches }) => mismatches.every(({ problem }) => problem));

  // A key that is wrong or misspelt for one branch must not be lost to another that drops it.
  const dropped = best.repairs.flatMap(({ kind, path }) => (kind === "dropped" && path.length === 1 ? path : []));
  const meant = near.find(({ mismatches }) => mismatches.every(({ path: [key = ""] }) => dropped.includes(key)));
  if (meant) return meant;
  const isRival = (other: Fitted): boolean =>
    other.cost - best.cost < DROP / 2 && !isDeepStrictEqual(other.value, best.value);
  return best.hasGuess && others.some(isRival) ? undefined : best;
}

/** A wrong type, or a wrong tag such as `op: "dim"`, says that the branch was not the one meant. */
function isNearMiss({ path, schema, problem }: Mismatch): boolean {
  const isTag = isObject(schema) && choicesOf(schema)?.length === 1;
  return problem !== undefined || path.length > 1 || (path.length === 1 && !isTag);
}
