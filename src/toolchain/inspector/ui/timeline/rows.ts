import type { Step } from "../../wire.js";

export interface Row {
  step: Step;
  /** The step that its bar is measured against. */
  root: Step;
  depth: number;
  /** Unset when nothing is under it. */
  isOpen?: boolean;
}

/** The tree as a list. A step that is wanted comes with the steps above it, so that it keeps its context. */
export function rowsOf(
  children: Map<string | undefined, Step[]>,
  closed: Set<string>,
  isWanted: (step: Step) => boolean,
): Row[] {
  const rows: Row[] = [];
  function add(step: Step, root: Step, depth: number): void {
    const under = children.get(step.id);
    const isOpen = under && !closed.has(step.id);
    const count = rows.push({ step, root, depth, isOpen });
    for (const child of under ?? []) add(child, root, depth + 1);
    if (rows.length === count && !isWanted(step)) rows.pop();
    else if (!isOpen) rows.length = count;
  }
  for (const root of children.get(undefined) ?? []) add(root, root, 0);
  return rows;
}
