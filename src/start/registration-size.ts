import type { Catalog } from "../core/catalog/catalog.js";
import type { Definition } from "../core/catalog/definition.js";
import { runningExtension } from "../core/extension/extension.js";
import { log } from "../core/extension/log.js";
import { HOST_BODY_BYTES, KIB } from "../core/protocol/limits.js";
import type { ToolDef } from "../core/protocol/wire.js";

/** The rest is for the name, the address, a provider and a channel. */
const ROOM = HOST_BODY_BYTES - KIB;

const reported = new Set<string>();

/** The host would refuse all the tools for their size, so the largest sources are left out until the rest fit. */
export function withinHostLimit(catalog: Catalog, tools: ToolDef[]): ToolDef[] {
  const sourceOf = ({ name }: ToolDef): Definition["source"] => catalog.sourceOf(name);
  if (!tools.some(sourceOf) || bytesOf(tools) <= ROOM) return tools;
  const labels = new Set(tools.flatMap((tool) => sourceOf(tool)?.label ?? []));
  const groups = [...labels].map((label) => tools.filter((tool) => sourceOf(tool)?.label === label));
  const [largest = []] = groups.sort((a, b) => bytesOf(b) - bytesOf(a));
  const { name, label } = sourceOf(largest[0] as ToolDef) as NonNullable<Definition["source"]>;
  if (!reported.has(label)) {
    reported.add(label);
    const message =
      `${label} is left out: its ${largest.length} tools take ${Math.round(bytesOf(largest) / KIB)} KiB, and the host ` +
      'reads 1 MiB of an extension\'s tools in all. Choose some with "include", or set "search": true.';
    runningExtension.events.emit("source-failed", name, message);
    log.warn(message);
  }
  return withinHostLimit(
    catalog,
    tools.filter((tool) => sourceOf(tool)?.label !== label),
  );
}

function bytesOf(tools: ToolDef[]): number {
  return Buffer.byteLength(JSON.stringify(tools));
}
