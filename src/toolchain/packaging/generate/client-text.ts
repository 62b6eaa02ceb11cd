import type { ToolSurface } from "../../../core/call/types.js";
import { SDK_NAME } from "../../../core/environment/own-package.js";
import { comment, declareType, keyText, literal, Names } from "./type-text.js";

export const GENERATED_HEADER = "// Written by `golem generate`. Run it again instead of editing this file.";

type Group = Map<string, Group | { doc: string; value: string }>;

/** The source of a typed client: types for each tool, a class for each declared error, and one `tools` object. */
export function clientText(surfaces: ToolSurface[]): string {
  const names = new Names();
  const declared = new Map(surfaces.flatMap(({ errors }) => errors).map(({ name, payload }) => [name, payload]));
  const errors = [...declared].map(([name, payload]) => {
    const className = names.fresh(name);
    const payloadName = payload && names.fresh(`${className} Payload`);
    const type = payloadName ? `${declareType(payloadName, payload, names)}\n` : "";
    return {
      name,
      className,
      text: `${type}export const ${className} = declareError${payloadName ? `<${payloadName}>` : ""}(${literal(name)});\n`,
    };
  });

  const root: Group = new Map();
  const types = surfaces.map((surface) => {
    const [args, result] = [names.fresh(`${surface.name} Args`), names.fresh(`${surface.name} Result`)];
    const thrown = errors.filter(({ name }) => surface.errors.some((error) => error.name === name));
    const doc = [
      surface.description,
      thrown.length > 0 && `Throws ${thrown.map(({ className }) => className).join(", ")}.`,
    ];
    const [group, key] = placeFor(root, surface, surfaces);
    group.set(key, {
      doc: doc.filter(Boolean).join("\n\n"),
      value: `remoteTool<${args}, ${result}>(${literal(surface.name)})`,
    });
    return `${declareType(args, surface.input, names)}\n${declareType(result, surface.output ?? {}, names)}`;
  });

  const imports = `import { ${errors.length > 0 ? "declareError, " : ""}remoteTool } from ${literal(SDK_NAME)};\n`;
  const sections = [`${GENERATED_HEADER}\n${imports}`, ...errors.map(({ text }) => text), ...types];
  return [...sections, `export const tools = ${groupText(root, "")};\n`].join("\n");
}

/** A tool named like a group leaves that group's tools at the top, under their full names. */
function placeFor(root: Group, { name, path }: ToolSurface, all: ToolSurface[]): [Group, string] {
  const groups = path.slice(0, -1);
  if (groups.some((_, last) => all.some((other) => other.name === groups.slice(0, last + 1).join("_"))))
    return [root, name];
  const group = groups.reduce((outer, key) => outer.set(key, outer.get(key) ?? new Map()).get(key) as Group, root);
  return [group, path.at(-1) ?? name];
}

function groupText(group: Group, margin: string): string {
  const inner = `${margin}  `;
  const members = [...group].map(([key, member]) => {
    // Written plainly in an object literal, this one key would set its prototype.
    const label = key === "__proto__" ? `[${literal(key)}]` : keyText(key);
    if (member instanceof Map) return `${inner}${label}: ${groupText(member, inner)},\n`;
    return `${comment(member.doc, inner)}${inner}${label}: ${member.value},\n`;
  });
  return `{\n${members.join("")}${margin}}`;
}
