import { LISTED_FUNCTION, MARKERS, type SignatureTable } from "../../core/extension/signatures.js";
import type { Edit } from "../compile/edits.js";

/** A mock has none of its original's source, so its type at the place that lists it must speak for it. */
const LISTED_MOCK = `function __golemListedMock(value, json) {
  if (value?._isMockFunction) return __golemListed(value, json);
  for (const [name, member] of JSON.parse(json).members ?? [])
    __golemListedMock(Object.getOwnPropertyDescriptor(Object(value), name)?.value, JSON.stringify(member));
  return value;
}`;

/** The little that is read of an ESTree node. */
interface Node {
  type: string;
  start: number;
  end: number;
  body?: Node[];
  expression?: { value?: unknown };
}

const ONLY_MARKER = new RegExp(`^${MARKERS.source}$`);

/** Turns each directive of the compiler's into the comment that ends its function, and imports the signatures. */
export function finishMarking(code: string, program: object, signatures: string): Edit[] {
  const edits: Edit[] = [];
  function visit(value: unknown, around: Node | undefined): void {
    if (typeof value !== "object" || value === null) return;
    const node = value as Node;
    const marker = node.type === "ExpressionStatement" ? node.expression?.value : undefined;
    if (around && typeof marker === "string" && ONLY_MARKER.test(marker)) {
      edits.push({ start: node.start, end: node.end, text: "" }, { start: around.end - 1, text: marker });
    }
    for (const child of Object.values(node)) visit(child, /Function/.test(node.type ?? "") ? node : around);
  }
  visit(program, undefined);
  // The first of the imports, because in a circle of them a module's functions are listed before its own code runs.
  const start = /^#!.*\n/.exec(code)?.[0].length ?? 0;
  return [{ start, text: `import { __golemListed, __golemListedMock } from "${signatures}";` }, ...edits];
}

/** A module of its own holds what the marked code needs, so coverage finds nothing of ours in the author's file. */
export function signaturesModule(table: SignatureTable): string {
  const extension = 'globalThis[Symbol.for("golem-agent-sdk.shared")]?.main';
  return `${extension}?.signatures.tables.unshift(JSON.parse(${JSON.stringify(JSON.stringify(table))}));
export ${LISTED_FUNCTION}
export ${LISTED_MOCK}`;
}
