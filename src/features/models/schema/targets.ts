import { isStructured } from "../../../core/protocol/json.js";
import { ARGUMENT_NAME } from "../../../core/protocol/names.js";
import type { JsonSchema } from "../../../core/protocol/wire.js";
import { typesOf } from "../../../core/schema/walk.js";

/** A kind of model server. Each accepts a different part of JSON Schema. */
export type ModelTarget = "openai" | "openai-strict" | "anthropic" | "gemini" | "llama.cpp";

export interface Target {
  label: string;
  /** Whether a well-formed keyword that holds no schema may stay. */
  keeps(keyword: string, value: unknown, node: JsonSchema): boolean;
  /** A reference is replaced by a copy of what it refers to. */
  copiesReferences?: boolean;
  hasRoomFor?(lowered: JsonSchema): boolean;
  /** The limits of `hasRoomFor`, in words. */
  room?: string;
  toolName?: RegExp;
  /** What the keys of the root must match. */
  argumentName?: RegExp;
}

/**
 * Lookaround, named groups and Unicode escapes are not common to the engines that check a pattern. OpenAI documents no
 * list, but its refusals are quoted in github.com/BerriAI/litellm/pull/40485 and github.com/vercel/ai/pull/21037.
 */
const UNPORTABLE_PATTERN = /\(\?[^:]|\\[pPk1-9]|\\u\{/;
const STRICT_KEYWORDS = /^(enum|const|title|multipleOf|(min|max)(imum|Items)|exclusiveM(in|ax)imum)$/;
const STRICT_FORMATS = /^(date-time|time|date|duration|email|hostname|ipv4|ipv6|uuid)$/;
/** A longer list may pass strict mode's limit on the characters of one enum. */
const STRICT_CHOICES = 250;
/** A little within the limits of convert-json-schema-to-openapi-schema.ts in `@ai-sdk/google`, which throws past them. */
const GEMINI = { parts: 9000, depth: 95, length: 110_000 };
/** Half of `MAX_REPETITION_THRESHOLD` in llama.cpp's src/llama-grammar.cpp, which counts the rules of an item too. */
const GRAMMAR_REPEATS = 1000;

function isPortable(keyword: string, value: unknown): boolean {
  return keyword !== "pattern" || !UNPORTABLE_PATTERN.test(value as string);
}

/** The converter reads a bound as a whole number, and crashes on a range that is empty. */
function hasGrammarBounds(node: JsonSchema, keywords: string[], limit: number): boolean {
  const [least = -limit, most = limit] = keywords.map((keyword) => node[keyword] as number | undefined);
  return Number.isInteger(least) && Number.isInteger(most) && -limit <= least && least <= most && most <= limit;
}

/** Keys and values each count as a part. */
function measure(value: unknown): { parts: number; depth: number } {
  if (!isStructured(value)) return { parts: 1, depth: 0 };
  const perKey = Array.isArray(value) ? 0 : 1;
  return Object.values(value)
    .map(measure)
    .reduce(
      (sum, inner) => ({ parts: sum.parts + perKey + inner.parts, depth: Math.max(sum.depth, inner.depth + 1) }),
      { parts: 1, depth: 1 },
    );
}

export const TARGETS: Record<ModelTarget, Target> = {
  // The name: `FunctionDefinition` in resources/shared.ts of the `openai` package.
  openai: { label: "OpenAI", keeps: isPortable, toolName: /^[\w-]{1,64}$/ },

  // developers.openai.com/api/docs/guides/structured-outputs#supported-schemas lists the keywords and the formats.
  "openai-strict": {
    label: "OpenAI's strict mode",
    keeps(keyword, value) {
      if (keyword === "pattern") return isPortable(keyword, value);
      if (keyword === "format") return STRICT_FORMATS.test(value as string);
      if (keyword === "enum" && (value as unknown[]).length > STRICT_CHOICES) return false;
      return STRICT_KEYWORDS.test(keyword);
    },
    toolName: /^[\w-]{1,64}$/,
  },

  // code.claude.com/docs/en/mcp#tools-with-invalid-input-schemas: any valid schema of draft 2020-12, with such keys.
  // The rule for a name is reported in github.com/bug-ops/zeph/pull/1311.
  anthropic: { label: "Anthropic", keeps: isPortable, toolName: /^[\w-]{1,128}$/, argumentName: ARGUMENT_NAME },

  // `Schema` and `FunctionDeclaration` in the `@google/genai` package: no references, and an enum is of strings.
  // `Schema` has bounds and patterns too, but `@ai-sdk/google` drops them without a word, so they are described.
  gemini: {
    label: "Gemini",
    keeps(keyword, value) {
      if (keyword === "format") return value === "date-time";
      return keyword === "enum" && (value as unknown[]).every((choice) => choice && typeof choice === "string");
    },
    copiesReferences: true,
    room: `${GEMINI.length} characters, ${GEMINI.parts} keys and values, and about ${Math.floor(GEMINI.depth / 2)} levels`,
    hasRoomFor(lowered) {
      const { parts, depth } = measure(lowered);
      return parts <= GEMINI.parts && depth <= GEMINI.depth && JSON.stringify(lowered).length <= GEMINI.length;
    },
    toolName: /^[A-Za-z_][\w.:-]{0,127}$/,
  },

  // common/json-schema-to-grammar.cpp. `_visit_pattern` refuses a pattern without both anchors, writes `\d` into a
  // grammar that then does not parse, and lets `.` end the string. `resolve_refs` refuses "#", mixes up two tools'
  // definitions of one name, and takes "$ref" in any value for a reference.
  "llama.cpp": {
    label: "llama.cpp",
    keeps(keyword, value, node) {
      const [, counted] = /^(?:min|max)(Length|Items)$/.exec(keyword) ?? [];
      if (counted) return hasGrammarBounds(node, [`min${counted}`, `max${counted}`], GRAMMAR_REPEATS);
      if (/^(minimum|maximum|exclusiveM)/.test(keyword) && typesOf(node).includes("integer")) {
        return !keyword.startsWith("exclusive") && hasGrammarBounds(node, ["minimum", "maximum"], 2 ** 53);
      }
      return keyword !== "pattern" && !JSON.stringify(value).includes('"$ref"');
    },
    copiesReferences: true,
  },
};

export function targetOf(name: ModelTarget): Target {
  if (Object.hasOwn(TARGETS, name)) return TARGETS[name];
  throw new TypeError(`${JSON.stringify(name)} is no target. Give one of ${Object.keys(TARGETS).join(", ")}.`);
}
