import type { CallToolResult } from "@modelcontextprotocol/client";
import { endOfString, isObject, parseJson, quoteLongNumbers } from "../../../core/protocol/json.js";

// Numbers that JavaScript would round, or that JSON lacks, on their way from a server.

/** Where in `_meta` a result carries its exact content, while the library checks the numbers against the schema. */
const EXACT = "golem-agent-sdk/exact";

/** As `parseJson`, but it takes the `NaN` and `Infinity` that Python writes, and an answer keeps its digits. */
export function parseMessage(text: string): unknown {
  const nearest = (word: string): string => (word === "NaN" ? "null" : word.replace("Infinity", `${Number.MAX_VALUE}`));
  const plain = withNonFinite(text, nearest);
  const message = parseJson(plain);
  if (!isObject(message)) return message;
  const { result, error } = message;
  if (!(isObject(result) && "structuredContent" in result) && !isObject(error)) return message;
  const quoted = quoteLongNumbers(withNonFinite(text, (word) => `"${word}"`));
  if (quoted === plain) return message;
  const exact = JSON.parse(quoted);
  if (!isObject(result)) return { ...message, error: exact.error };
  // JSON has no form for the `Infinity` that 1e400 has become.
  const finite = JSON.parse(plain, (_key, value) =>
    value === Infinity || value === -Infinity ? Math.sign(value) * Number.MAX_VALUE : value,
  );
  finite.result._meta = { ...exact.result._meta, [EXACT]: exact.result.structuredContent };
  return finite;
}

export function exactResult(result: CallToolResult): CallToolResult {
  const exact = result._meta?.[EXACT];
  return exact === undefined ? result : { ...result, structuredContent: exact };
}

function withNonFinite(text: string, replace: (word: string) => string): string {
  if (!/NaN|Infinity/.test(text)) return text;
  const tokens = /"|NaN|-?Infinity/g;
  let replaced = "";
  let copied = 0;
  for (let match = tokens.exec(text); match; match = tokens.exec(text)) {
    if (match[0] === '"') tokens.lastIndex = endOfString(text, match.index) + 1;
    else {
      replaced += text.slice(copied, match.index) + replace(match[0]);
      copied = tokens.lastIndex;
    }
  }
  return replaced + text.slice(copied);
}
