import type { Node } from "typescript/ast";
import type { Signature } from "../../../core/extension/signatures.js";
import { usablePattern } from "../../../core/schema/patterns.js";

export interface Doc {
  /** The text before the first tag. */
  text: string;
  tags: { name: string; text: string }[];
}

const NUMERIC_TAGS = [
  ...["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"],
  ...["minLength", "maxLength", "minItems", "maxItems"],
];
const TEXT_TAGS = ["pattern", "format"];
const HINT_TAGS = {
  readonly: "readOnly",
  readOnly: "readOnly",
  destructive: "destructive",
  idempotent: "idempotent",
  background: "background",
};
const CONSTRAINT_TAGS = [...NUMERIC_TAGS, ...TEXT_TAGS];
const INLINE_TAGS = [
  ...CONSTRAINT_TAGS,
  "default",
  "description",
  "internal",
  ...Object.keys(HINT_TAGS),
  "param",
  "returns?",
  "remarks",
  "example",
].join("|");
/** Any tag may start a line. Within one only ours count, so that "mention @someone" stays text. */
const TAG_START = new RegExp(`^\\s*(?=@\\w)|\\s(?=@(?:${INLINE_TAGS})(?:\\s|$))`, "m");

/**
 * A node's comment, read from the text, since the parser attaches no comment to `{ /** … *\/ key: Type }` written on
 * one line.
 */
export function docOf(node: Node): Doc | undefined {
  const { text: source } = node.getSourceFile();
  const trivia = source.slice(Math.max(node.pos, 0), Math.max(node.getStart(), 0));
  const comments = [...trivia.matchAll(/\/\/.*|\/\*([\s\S]*?)\*\//g)].filter(([, body]) => body?.startsWith("*"));
  const { 0: whole = "", 1: body, index = 0 } = comments.at(-1) ?? ({} as Partial<RegExpExecArray>);
  const followsCode =
    node.pos > 0 && !"{(".includes(source[node.pos - 1] ?? "") && !trivia.slice(0, index).includes("\n");
  // Such a comment is about the code before it on its line.
  if (body === undefined || (followsCode && /^[ \t]*\r?\n/.test(trivia.slice(index + whole.length)))) return undefined;
  return parseDoc(body.slice(1).replace(/\r?\n[ \t]*(?:\*(?!\S) ?|\*(?=[@\w]))?/g, "\n"));
}

export function parseDoc(comment: string): Doc {
  const [text = "", ...blocks] = ` \u0000${comment}`.split(TAG_START);
  const tags = blocks.flatMap((block) => {
    const [, name, rest = ""] = /^@(\w+)([\s\S]*)$/.exec(block) ?? [];
    return name ? [{ name, text: rest.trim() }] : [];
  });
  return { text: text.slice(2).trim(), tags };
}

function oneLine(text: string): string {
  const linkLabel = (_link: string, target: string, label: string): string => label.trim() || target;
  return text
    .replace(/\{@link(?:code|plain)?\s+([^\s|}]+)[\s|]*([^}]*)\}/g, linkLabel)
    .replace(/\s+/g, " ")
    .trim();
}

/** The first paragraph on one line, then `@remarks`. */
function summaryOf(doc: Doc | undefined): string {
  const [first = ""] = (doc?.text || tagsNamed(doc, "description")[0] || "").split(/\n\s*\n/);
  const remarks = tagsNamed(doc, "remarks").flatMap((text) => text.split(/\n\s*\n/));
  return [first, ...remarks].map(oneLine).filter(Boolean).join("\n\n");
}

/** What the comments on a function say of it. The first that has a summary gives that, and so with the hints. */
export function commentsOn(docs: (Doc | undefined)[]): Pick<Signature, "description" | "hints"> {
  return { description: docs.map(summaryOf).find(Boolean), hints: docs.map(hintsOf).find(Boolean) };
}

function hintsOf(doc: Doc | undefined): Signature["hints"] {
  const hints = Object.entries(HINT_TAGS).flatMap(([tag, hint]) =>
    tagsNamed(doc, tag).map((text) => [hint, !/^false\b/.test(text)]),
  );
  return hints.length > 0 ? Object.fromEntries(hints) : undefined;
}

/** All that a property's or a parameter's comment says of it, on one line. */
export function descriptionOf(doc: Doc | undefined): string {
  return oneLine([doc?.text ?? "", ...tagsNamed(doc, "description")].join(" "));
}

export function hasTag(doc: Doc | undefined, name: string): boolean {
  return tagsNamed(doc, name).length > 0;
}

/** The text of each `@param` and the constraints that follow it, by name; `query.max` names a property. */
export function parameterDocs(doc: Doc | undefined): Map<string, Doc> {
  const docs = new Map<string, Doc>();
  let constraints: Doc["tags"] = [];
  for (const tag of doc?.tags ?? []) {
    if (CONSTRAINT_TAGS.includes(tag.name)) constraints.push(tag);
    if (tag.name !== "param") continue;
    const [, optional, plain, text = ""] =
      /^(?:\[\s*([\w$.]+)[^\n]*?\](?!\S)|([\p{L}\p{N}_$.]+))\s*(?:[-–:]\s)?([\s\S]*)$/u.exec(afterType(tag.text)) ?? [];
    constraints = [];
    docs.set(optional ?? plain ?? "", { text, tags: constraints });
  }
  return docs;
}

function afterType(tag: string): string {
  let depth = 0;
  for (let index = 0; tag[0] === "{" && index < tag.length; index++) {
    if (tag[index] === "{") depth++;
    else if (tag[index] === "}" && --depth === 0) return tag.slice(index + 1).trim();
  }
  return tag;
}

/** Schema keywords from tags such as `@minimum 1`. Throws on one that could not be enforced. */
export function constraintsOf(doc: Doc | undefined): Record<string, unknown> {
  const constraints: Record<string, unknown> = {};
  for (const { name, text } of doc?.tags ?? []) {
    const [line = ""] = text.split("\n").map((part) => part.trim());
    if (TEXT_TAGS.includes(name)) constraints[name] = name === "pattern" ? usablePattern(line) : line;
    if (!NUMERIC_TAGS.includes(name)) continue;
    constraints[name] = Number(line.split(/\s/)[0] || Number.NaN);
    if (!Number.isFinite(constraints[name])) throw new Error(`@${name} needs a number, and has "${line}"`);
  }
  return constraints;
}

function tagsNamed(doc: Doc | undefined, name: string): string[] {
  return doc?.tags.filter((tag) => tag.name === name).map(({ text }) => text) ?? [];
}
