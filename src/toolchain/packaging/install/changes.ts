import type { InstalledExtension } from "./installed.js";

interface Difference {
  added: string[];
  removed: string[];
}

export interface Changes {
  /** `null` unless both versions had a trial. */
  tools: Difference | null;
  settings: Difference;
  /** What only one of the two trials lacked. A tool that this one did not find is then not called added or removed. */
  untried: string[];
}

export function changesBetween(before: InstalledExtension, after: InstalledExtension): Changes {
  const declared = (extension: InstalledExtension): string[] => Object.keys(extension.settings);
  const settings = {
    added: except(declared(after), declared(before)),
    removed: except(declared(before), declared(after)),
  };
  if (!before.capabilities || !after.capabilities) return { tools: null, settings, untried: [] };

  const registered = ({ capabilities }: InstalledExtension) => capabilities?.tools?.map(({ name }) => name) ?? [];
  const all = (extension: InstalledExtension) => extension.tools?.map(({ name }) => name) ?? registered(extension);
  // Where one release could not list the tools behind a search, only what both registered can be compared.
  const compared = before.tools && after.tools ? all : registered;
  const onlyIn = (one: InstalledExtension, other: InstalledExtension): string[] =>
    except(compared(one), [...all(other), ...compared(other)]);
  const [added, removed] = [onlyIn(after, before), onlyIn(before, after)];
  const hidesAdded = added.length > 0 ? except(before.lacked, [...(after.lacked ?? []), ...settings.removed]) : [];
  const hidesRemoved = removed.length > 0 ? except(after.lacked, [...(before.lacked ?? []), ...settings.added]) : [];
  return {
    tools: { added: hidesAdded.length > 0 ? [] : added, removed: hidesRemoved.length > 0 ? [] : removed },
    settings,
    untried: [...hidesAdded, ...hidesRemoved],
  };
}

function except(names: string[] | undefined, others: string[]): string[] {
  const excluded = new Set(others);
  return (names ?? []).filter((name) => !excluded.has(name));
}
