import type { Extension } from "../extension/extension.js";
import { byName } from "../protocol/names.js";
import { shorten } from "../util/text.js";
import type { ListedTool } from "./resolve.js";

/** In characters, for each source. They are in every request. */
const INSTRUCTIONS_LENGTH = 4000;

/**
 * Adds what each source of `tools` says about their use to one description of `offered`, since the host shows a model
 * nothing else of an extension. That is the source's first tool in the host's order, or the search that they are behind.
 */
export function withInstructions<Tool extends { name: string; description?: string }>(
  { secrets }: Extension,
  offered: Tool[],
  tools: ListedTool[],
): Tool[] {
  const names = new Set(offered.map(({ name }) => name));
  const told = new Set<string>();
  const notes = new Map<string, string[]>();
  for (const { name, search, options } of tools.toSorted(byName)) {
    const { source, service } = options;
    const carrier = (search ? [`${search}_search`, `${search}_call`] : [name]).find((one) => names.has(one));
    const text = service?.instructions?.trim();
    if (!carrier || !text || !source || told.has(source.label)) continue;
    told.add(source.label);
    const note = `Instructions from ${source.label}, for all its tools:\n${shorten(secrets.redactData(text), INSTRUCTIONS_LENGTH)}`;
    notes.set(carrier, [...(notes.get(carrier) ?? []), note]);
  }
  return offered.map((tool) => {
    const added = notes.get(tool.name);
    return added ? { ...tool, description: [tool.description, ...added].join("\n\n").trimStart() } : tool;
  });
}
