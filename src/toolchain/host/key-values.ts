import { isObject, type JsonObject, parseJson, setOwn } from "../../runtime/protocol/json.js";
import { ownMember } from "../../runtime/protocol/natives.js";
import type { JsonSchema } from "../../runtime/protocol/wire.js";
import { branchesOf, propertiesOf, typesOf } from "../../runtime/schema/walk.js";

const WORD = /(?:[^\s"'=]*=)(?:"(?:[^"\\]|\\.)*"|'[^']*')(?=\s|$)|\S+/g;

/** Splits a typed line into words. A value may be in quotes, as in `city="New York"`. */
export function splitPairs(line: string): string[] {
  return (line.match(WORD) ?? []).map((word) =>
    word.replace(
      /^([^=]*=)(?:"(.*)"|'(.*)')$/s,
      (_word, key, double, single) => key + (single ?? double.replace(/\\(["\\])/g, "$1")),
    ),
  );
}

/** Arguments from `key=value` words. A value stays text where the tool takes text, and is otherwise read as JSON. */
export function argumentsFromPairs(pairs: string[], parameters: JsonSchema): JsonObject {
  const args: JsonObject = {};
  for (const pair of pairs) {
    const [, key, text] = /^([^=]+)=(.*)$/s.exec(pair) ?? [];
    if (key === undefined || text === undefined) {
      const example = `${Object.keys(propertiesOf(parameters))[0] ?? "key"}="some value"`;
      throw new Error(`${JSON.stringify(pair)} is not key=value. Name each argument, as in ${example}.`);
    }
    const parsed = takesText(ownMember(propertiesOf(parameters), key)) ? undefined : parseJson(text);
    setOwn(args, key, parsed === undefined ? text : parsed);
  }
  return args;
}

function takesText(schema: unknown): boolean {
  return isObject(schema) && (typesOf(schema).includes("string") || (branchesOf(schema) ?? []).some(takesText));
}
