import type { Catalog } from "../core/catalog/catalog.js";
import type { Definition } from "../core/catalog/definition.js";
import type { Extension } from "../core/extension/extension.js";
import { isObject, jsonBytes } from "../core/protocol/json.js";
import { HOST_BODY_BYTES, HOST_TOOL_COUNT, KIB, MODEL_TOOLS } from "../core/protocol/limits.js";
import type { Capabilities, ToolDef } from "../core/protocol/wire.js";
import { withoutEmptyLists } from "../core/protocol/wire.js";
import { routesOf } from "./load.js";
import type { Started } from "./start.js";

/** What the tools may take of a registration. The rest is for the name, the address, a provider and a channel. */
const ROOM = HOST_BODY_BYTES - KIB;

export const FEWER_TOOLS =
  'Offer fewer, as with the "include" of an MCP server or an API, or put a large set behind "search".';

const reported = new WeakMap<Extension, Set<string>>();

/** What an extension offers the host. */
export function capabilitiesOf(
  { manifest, provider, catalog }: Started,
  tools: ToolDef[] = catalog.definitions(),
): Capabilities {
  const providers = provider && manifest.provider ? [{ id: manifest.provider.id, ...routesOf(provider) }] : [];
  const channels = manifest.channel ? [{ id: manifest.channel.id }] : [];
  return withoutEmptyLists({ providers, tools: withinHostLimit(catalog, tools), channels });
}

/** The host would refuse all the tools for their size, so the largest sources are left out until the rest fit. */
function withinHostLimit(catalog: Catalog, tools: ToolDef[]): ToolDef[] {
  const sourceOf = ({ name }: ToolDef): Definition["source"] => catalog.sourceOf(name);
  if (!tools.some(sourceOf) || jsonBytes(tools) <= ROOM) return tools;
  const labels = new Set(tools.flatMap((tool) => sourceOf(tool)?.label ?? []));
  const groups = [...labels].map((label) => tools.filter((tool) => sourceOf(tool)?.label === label));
  const [largest = []] = groups.sort((a, b) => jsonBytes(b) - jsonBytes(a));
  const { name, label } = sourceOf(largest[0] as ToolDef) as NonNullable<Definition["source"]>;
  const { extension } = catalog;
  if (!reported.get(extension)?.has(label)) {
    reported.set(extension, new Set(reported.get(extension)).add(label));
    const message =
      `${label} is left out: its ${largest.length} tools take ${Math.round(jsonBytes(largest) / KIB)} KiB, and the host ` +
      'reads 1 MiB of an extension\'s tools in all. Choose some with "include", or set "search": true.';
    extension.events.emit("source-failed", name, message, "size");
    extension.log.warn(message);
  }
  return withinHostLimit(
    catalog,
    tools.filter((tool) => sourceOf(tool)?.label !== label),
  );
}

/** What to say when the model gets this many tools in all, if that is too many. */
export function tooManyTools(total: number, { isLowerBound = false } = {}): string | undefined {
  if (total <= MODEL_TOOLS) return undefined;
  return `The model gets ${isLowerBound ? "at least " : ""}${total} tools, with the host's ${HOST_TOOL_COUNT}. OpenAI's API refuses more than ${MODEL_TOOLS}.`;
}

/** An extension knows its own tools, and a provider sees those of every extension. Either says it once. */
export function warnOfTooManyTools({ events, log }: Extension): void {
  let hasWarned = false;
  const warn = (problem: string | undefined): void => {
    if (problem && !hasWarned) log.warn(`${problem} ${FEWER_TOOLS}`);
    hasWarned ||= problem !== undefined;
  };
  events
    .on("registered", ({ tools = [] }) => warn(tooManyTools(tools.length + HOST_TOOL_COUNT, { isLowerBound: true })))
    .on("provider-request", ({ body }) => {
      if (isObject(body) && Array.isArray(body.tools)) warn(tooManyTools(body.tools.length));
    });
}
