import { isDeepStrictEqual } from "node:util";
import { ARGUMENT_NAME, withValidCharacters } from "../../../core/protocol/names.js";
import type { Capabilities, JsonSchema } from "../../../core/protocol/wire.js";
import { JSON_TYPES, mapSchema, propertiesOf, requiredOf, typesOf } from "../../../core/schema/walk.js";
import { importedName } from "../../../features/mcp/client/names.js";
import { describeToolChanges } from "../../dev/changes.js";
import { error, type Finding, warning } from "./finding.js";

const REFUSED_AT_ROOT = ["anyOf", "oneOf", "allOf", "enum", "not"];

/** The tools of an MCP server or an API are not the author's to mend, so what is wrong with them only warns. */
export function findToolProblems({ tools = [] }: Capabilities, sources: string[]): Finding[] {
  const prefixes = sources.flatMap((source) => [
    importedName(source, "x").replace(/x(_\w{8})?$/, ""),
    withValidCharacters(`${source}_`),
  ]);
  return tools.flatMap(({ name, description, parameters }) => {
    const report = prefixes.some((prefix) => name.startsWith(prefix)) ? warning : error;
    const undescribed = description?.trim()
      ? []
      : ["has no description, so a model cannot tell when to use it. Give it a JSDoc comment."];
    const refused = schemaProblems(parameters).map((problem) => `has a schema that model APIs refuse: ${problem}.`);
    return [...undescribed, ...refused].map((problem) => report(`tool ${name} ${problem}`));
  });
}

function schemaProblems(root: JsonSchema): string[] {
  const problems = new Set<string>();
  for (const keyword of REFUSED_AT_ROOT)
    if (keyword in root) problems.add(`it has "${keyword}" at its root; put that under a key`);
  for (const key of Object.keys(propertiesOf(root))) {
    if (!ARGUMENT_NAME.test(key))
      problems.add(`the argument ${JSON.stringify(key)} must be at most 64 letters, digits, "_", "." and "-"`);
  }
  mapSchema(root, (node) => {
    const unknownType = typesOf(node).find((type) => !JSON_TYPES.includes(type));
    const undefinedKey = node.properties
      ? requiredOf(node).find((key) => !Object.hasOwn(propertiesOf(node), key))
      : undefined;
    if (unknownType !== undefined) problems.add(`${JSON.stringify(unknownType)} is no JSON Schema type`);
    if (undefinedKey !== undefined) problems.add(`"${undefinedKey}" is required but is not among the properties`);
    if (node.required !== undefined && !Array.isArray(node.required))
      problems.add('"required" must be a list of names');
    if (Array.isArray(node.enum) && node.enum.length === 0) problems.add('an "enum" is empty');
    return node;
  });
  return [...problems];
}

export function findDifferences(source: Capabilities, packed: Capabilities): Finding[] {
  const others = (["providers", "channels"] as const).filter((kind) => !isDeepStrictEqual(source[kind], packed[kind]));
  const differences = [describeToolChanges(source, packed), ...others.map((kind) => `other ${kind}`)].filter(Boolean);
  if (differences.length === 0) return [];
  return [
    error(
      `the package registers something other than the source does (${differences.join("; ")}). Look for a file that "files" leaves out.`,
    ),
  ];
}
