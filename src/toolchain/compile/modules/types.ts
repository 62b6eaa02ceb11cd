import type { Resolution } from "./resolver.js";
import type { Reference, Scan } from "./scan.js";

/** One of the author's files that runs. */
export interface Script {
  kind: "script";
  file: string;
  text: string;
  format: "esm" | "cjs";
  /** The scan of the script's JavaScript, with its imports as they were written. */
  scan: Scan;
  links: Link[];
  /** Why the script cannot run. */
  problems: string[];
}

/** A file that is imported for its content. */
export interface Asset {
  kind: "json" | "text" | "binary" | "empty" | "addon";
  file: string;
}

/** A file that Node loads from where it is. */
export interface External extends Resolution {
  kind: "external";
}

export interface Link {
  reference: Reference;
  target: Script | Asset | External;
  suffix?: string;
}

export interface ModuleGraph {
  entries: Script[];
  /** What the entries import, at any remove, and themselves. */
  imported: Script[];
  /** The imported scripts, and those that the code may name at run time. */
  scripts: Script[];
  /** The folders whose scripts the code may name. */
  folders: string[];
  needsHooks: boolean;
}

/** Whether a script is written with `import` and `export`, and runs as CommonJS. */
export function isConverted({ format, scan }: Script): boolean {
  return format === "cjs" && scan.hasModuleSyntax;
}

/** The scripts that the links lead to, at any remove, and the first ones themselves. */
export function reachableFrom(first: Script[], follows: (link: Link) => boolean = () => true): Script[] {
  const reached = new Set(first);
  for (const { links } of reached) {
    for (const link of links) if (link.target.kind === "script" && follows(link)) reached.add(link.target);
  }
  return [...reached];
}

export function assetsOf(scripts: Script[]): Asset[] {
  const targets = scripts.flatMap(({ links }) => links.map(({ target }) => target));
  return [...new Set(targets.filter((target) => target.kind !== "script" && target.kind !== "external"))];
}

export function externalsOf(scripts: Script[]): External[] {
  return scripts.flatMap(({ links }) => links.flatMap(({ target }) => (target.kind === "external" ? [target] : [])));
}
