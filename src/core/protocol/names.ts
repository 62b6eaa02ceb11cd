import { hexHash } from "../util/hash.js";

export const HOST_TOOLS: readonly string[] = ["read", "write", "edit", "shell", "skill"];
export const TOOL_NAME_LENGTH = 63;
const EXTENSION_NAME_LENGTH = 64;
const SUFFIX_LENGTH = 8;

/** What OpenAI, Anthropic and Gemini all accept. */
const TOOL_NAME = /^[A-Za-z_][A-Za-z0-9_-]{0,62}$/;
/** Anthropic refuses a tool that has any other key at the root of its schema. */
export const ARGUMENT_NAME = /^[\w.-]{1,64}$/;
const EXTENSION_NAME = /^[a-z0-9]+(-[a-z0-9]+)*$/;

export function isToolName(name: string): boolean {
  return TOOL_NAME.test(name);
}

/** `_` stands for each character that a tool's name cannot have. */
export function withValidCharacters(name: string): string {
  return name.replace(/[^\w-]/gu, "_").replace(/^(?=[\d-])/, "_");
}

/** A name of a valid length, made distinct by a hash of what it stands for. */
export function withSuffix(name: string, identity: string[]): string {
  const suffix = hexHash(JSON.stringify(identity), SUFFIX_LENGTH);
  return `${name.slice(0, TOOL_NAME_LENGTH - SUFFIX_LENGTH - 1)}_${suffix}`;
}

export const SEARCH_NAME_LENGTH = TOOL_NAME_LENGTH - "_search".length;
export const SEARCH_NAME_RULE = `a name of at most ${SEARCH_NAME_LENGTH} letters, digits, "_" and "-"`;

export function isSearchName(name: unknown): name is string {
  return typeof name === "string" && name.length <= SEARCH_NAME_LENGTH && isToolName(name);
}

export function toolNameProblem(name: string): string | undefined {
  if (HOST_TOOLS.includes(name)) return `the name "${name}" is reserved for one of the host's own tools. Rename it.`;
  if (isToolName(name)) return undefined;
  return (
    `model APIs refuse the name ${JSON.stringify(name)}. ` +
    `Use at most ${TOOL_NAME_LENGTH} letters, digits, "_" and "-", starting with a letter or "_".`
  );
}

export function extensionNameProblem(name: string): string | undefined {
  if (EXTENSION_NAME.test(name) && name.length <= EXTENSION_NAME_LENGTH) return undefined;
  return (
    `the host refuses the name ${JSON.stringify(name)}. ` +
    `Use at most ${EXTENSION_NAME_LENGTH} lower-case letters and digits, with single hyphens between words.`
  );
}

/** `@acme/golem-weather` is `acme-golem-weather`. */
export function extensionNameOf(packageName: string): string {
  return packageName
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, "-")
    .replace(/^-|-$/g, "");
}

/** Whether any pattern matches the whole name; `*` stands for any text. */
export function matchesAny(patterns: readonly string[] | undefined, name: string): boolean {
  return (patterns ?? []).some((pattern) => matches(pattern, name));
}

/** Taking each literal at its first place is never wrong, so this needs none of a regular expression's backtracking. */
function matches(pattern: string, name: string): boolean {
  const [first = "", ...middle] = pattern.split("*");
  const last = middle.pop();
  if (last === undefined) return name === first;
  let position = first.length;
  for (const literal of middle) {
    const found = name.indexOf(literal, position);
    if (found === -1) return false;
    position = found + literal.length;
  }
  return name.startsWith(first) && name.endsWith(last) && position <= name.length - last.length;
}

/** By code unit, as the host sorts, whatever the locale. */
export function byName(a: { name: string }, b: { name: string }): number {
  return a.name < b.name ? -1 : Number(a.name > b.name);
}
