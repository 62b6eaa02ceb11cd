import { SetupError } from "../../core/protocol/errors.js";
import { refuse } from "../../core/protocol/shape.js";

/** A key or an index, or `null` for any. */
export type PathStep = string | null;

/** The parts of a result that are not compared. */
export interface Varying {
  paths: PathStep[][];
  patterns: RegExp[];
}

const STEP = /\.\*|\[\*\]|\.([^.[\]\s]+)|\[(\d+)\]|\[("(?:[^"\\]|\\["\\/bfnrt]|\\u[\da-fA-F]{4})*")\]/gy;
const NEEDS = 'a JSON path such as "$.items[*].id", or a pattern such as "/\\\\d+ ms/"';

export function readVarying(marks: string[], place = "varies"): Varying {
  const varying: Varying = { paths: [], patterns: [] };
  for (const [index, mark] of marks.entries()) {
    if (mark.startsWith("$")) varying.paths.push(readPath(mark, `${place}[${index}]`));
    else varying.patterns.push(readPattern(mark, `${place}[${index}]`));
  }
  return varying;
}

function readPath(mark: string, place: string): PathStep[] {
  const steps = [...mark.slice(1).matchAll(STEP)];
  if (`$${steps.map(([whole]) => whole).join("")}` !== mark) refuse(place, NEEDS, mark);
  return steps.map(([, key, index, quoted]) => key ?? index ?? (quoted ? JSON.parse(quoted) : null));
}

function readPattern(mark: string, place: string): RegExp {
  const [, source, flags] = /^\/(.+)\/([imsu]*g?[imsu]*)$/s.exec(mark) ?? [];
  if (!source) refuse(place, NEEDS, mark);
  try {
    return new RegExp(source, `${flags?.replace("g", "")}g`);
  } catch (error) {
    throw new SetupError(`${place}: ${(error as Error).message}. Correct the pattern.`);
  }
}

/** One more step of a path, as a mark spells it. */
export function spellStep(step: string | number): string {
  if (typeof step === "number") return `[${step}]`;
  return /^[\p{L}_$][\p{L}\d_$-]*$/u.test(step) ? `.${step}` : `[${JSON.stringify(step)}]`;
}
