/** Text to put in place of a range, or at a position. */
export interface Edit {
  start: number;
  end?: number;
  text: string;
}

/** Edits at one position keep their order. */
export function applyEdits(text: string, edits: Edit[]): string {
  let result = "";
  let copied = 0;
  for (const { start, end = start, text: inserted } of edits.toSorted((a, b) => a.start - b.start)) {
    result += text.slice(copied, start) + inserted;
    copied = end;
  }
  return result + text.slice(copied);
}
