import { isDeepStrictEqual } from "node:util";
import type { Repair } from "../extension/events.js";
import { isObject } from "../protocol/json.js";
import type { JsonSchema } from "../protocol/wire.js";
import type { JsonText } from "./coerce.js";
import type { Mismatch } from "./explain.js";
import type { Validator } from "./validator.js";
import { choicesOf } from "./walk.js";

export interface Fitted {
  value: unknown;
  mismatches: Mismatch[];
  /** The first few of the changes that made the value fit. */
  repairs: Repair[];
  repairCount: number;
  /** How far the value is from what was given; see `COSTS`. */
  cost: number;
  hasGuess: boolean;
}

/** What all the walks over one value share. Each part is made when it is first needed. */
export interface Job {
  root: JsonSchema;
  shapeOnly: boolean;
  guesses: boolean;
  /** A key that the schema lacks is a mismatch, unless its value says nothing. Otherwise it is dropped. */
  isStrict: boolean;
  validator?: Validator;
  /** The attempts so far. Without them, a recursive union would try its branches exponentially often in the depth. */
  tried?: [alone: Tried, shared: Tried];
  /** The strings that were read as JSON, by the object and the key that hold them. */
  texts?: Map<object, Map<string | number, JsonText>>;
  /** The lists that were made of one value. */
  lists?: Set<object>;
  given: unknown;
  refits: number;
  mostRefits?: number;
}

export interface Walk extends Omit<Fitted, "value"> {
  job: Job;
  path: (string | number)[];
  /** What holds the value at the end of the path, under which key, and the JSON text that it came from. */
  holder: object;
  key: string | number;
  outerText?: JsonText;
  /** The value is a copy of ours that another keyword has fitted already. */
  isRefit: boolean;
  /** An outer schema speaks of this object's keys too, so one that this schema does not know is no stray. */
  sharesKeys: boolean;
}

type Tried = Map<unknown, Map<unknown, Fitted>>;

export const FINDINGS_KEPT = 50;

/** A guess reads a value as one of another kind, or in another spelling. */
const GUESS = 1e6;
export const DROP = 1e12;

/** A union takes its cheapest branch, so it makes a guess only where it must, and drops a key last of all. */
const COSTS: Record<Repair["kind"], number> = {
  renamed: 0.5,
  unwrapped: 0.5,
  dropped: DROP,
  unlisted: DROP,
  parsed: 1,
  omitted: 1,
  emptied: GUESS,
  listed: GUESS,
  respelled: GUESS,
};

export function noFindings(): Omit<Fitted, "value"> {
  return { mismatches: [], repairs: [], repairCount: 0, cost: 0, hasGuess: false };
}

export function fittedOf({ mismatches, repairs, repairCount, cost, hasGuess }: Walk, value: unknown): Fitted {
  return { value, mismatches, repairs, repairCount, cost, hasGuess };
}

/** Takes on what an attempt found, with its paths made whole. */
export function adopt(
  walk: Walk,
  { value, mismatches = [], repairs = [], repairCount = 0, cost = 0, hasGuess = false }: Partial<Fitted>,
): unknown {
  const keep = <Finding extends Pick<Mismatch, "path">>(kept: Finding[], findings: Finding[]): void => {
    for (const found of findings) {
      if (kept.length < FINDINGS_KEPT) kept.push({ ...found, path: [...walk.path, ...found.path] });
    }
  };
  keep(walk.mismatches, mismatches);
  keep(walk.repairs, repairs);
  walk.repairCount += repairCount;
  walk.cost += cost;
  walk.hasGuess ||= hasGuess;
  return value;
}

export function repaired(walk: Walk, repair: Repair): void {
  const cost = COSTS[repair.kind];
  adopt(walk, { repairs: [repair], repairCount: 1, cost, hasGuess: cost === GUESS });
}

export function mismatch(walk: Walk, found: Omit<Mismatch, "path">): unknown {
  return adopt(walk, { value: found.value, mismatches: [{ ...found, path: [] }] });
}

export function fits({ mismatches }: Fitted): boolean {
  return mismatches.length === 0;
}

/** Picks the best of the attempts at a union's branches. `undefined` when no branch was clearly meant. */
export function chooseBranch(attempts: Fitted[]): Fitted | undefined {
  const [best, ...others] = attempts.filter(fits).sort((a, b) => a.cost - b.cost);
  const near = attempts.filter((attempt) => !fits(attempt) && attempt.mismatches.every(isNearMiss));
  if (!best)
    return near.length === 1 ? near[0] : near.find(({ mismatches }) => mismatches.every(({ problem }) => problem));

  // A key that is wrong or misspelt for one branch must not be lost to another that drops it.
  const failsOnlyAt = ({ mismatches }: Fitted, lost: Repair["kind"]): boolean =>
    mismatches.every(({ path: [key] }) =>
      best.repairs.some(({ kind, path }) => kind === lost && path.length === 1 && path[0] === key),
    );
  // An unlisted key is not lost, so it points only to a branch that knows more of the keys.
  const meant = near.find(
    (one) => failsOnlyAt(one, "dropped") || (failsOnlyAt(one, "unlisted") && best.cost - one.cost > DROP / 2),
  );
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
