import { lazyRequire } from "./lazy-require.js";

function library(): typeof import("fastest-levenshtein") {
  return lazyRequire<typeof import("fastest-levenshtein")>("fastest-levenshtein");
}

/** ` Did you mean "x"?` for the candidate closest to a wrong name, or nothing when none is close. */
export function didYouMean(wrong: string, candidates: readonly string[]): string {
  if (candidates.length === 0 || wrong.length > 200) return "";
  const { closest, distance } = library();
  const nearest = closest(wrong, candidates);
  const isClose = distance(wrong.toLowerCase(), nearest.toLowerCase()) <= Math.max(2, nearest.length / 2);
  return isClose ? ` Did you mean "${nearest}"?` : "";
}

export function editDistance(a: string, b: string): number {
  return library().distance(a, b);
}

export function unknownKeyProblem(object: object, known: readonly string[]): string | undefined {
  const unknown = Object.keys(object).find((key) => !known.includes(key));
  if (unknown === undefined) return undefined;
  return `unknown key ${JSON.stringify(unknown)}.${didYouMean(unknown, known) || ` The keys are ${known.join(", ")}.`}`;
}
