import { statSync } from "node:fs";
import { readText } from "../environment/package-json.js";
import { SetupError } from "../protocol/errors.js";
import { isObject, parseJson } from "../protocol/json.js";
import { now } from "../util/clock.js";
import { describeThrown } from "../util/thrown.js";
import type { Logger } from "./log.js";
import type { StateFolder } from "./state.js";
import { refuseNewerFormat } from "./state-files.js";

/** In the state folder. `golemReads` in package.json tells `golem permit` which format a copy of this package reads. */
export const RULES_FILE = "permissions.json";
export const RULES_FORMAT = 1;
/** What was read counts for this long, which spares most calls a system call. Whoever writes the file waits it out. */
export const RULES_FRESH_MS = 10;

/** What the owner has said with `golem permit`. */
export interface OwnerRule {
  permission: "allow" | "ask" | "deny";
  pattern: string;
  /** When it was set, as an RFC 3339 time. */
  since?: string;
}

/** The rules, oldest first. A damaged file throws, since it may have held a `deny`. */
export function parseOwnerRules(file: string, text: string | undefined): OwnerRule[] {
  if (text === undefined) return [];
  const record = parseJson(text);
  const { format, rules } = isObject(record) ? record : ({} as Record<string, unknown>);
  refuseNewerFormat(file, format, RULES_FORMAT);
  const isRule = (rule: unknown): boolean =>
    isObject(rule) && typeof rule.pattern === "string" && ["allow", "ask", "deny"].includes(rule.permission as string);
  if (format === RULES_FORMAT && Array.isArray(rules) && rules.every(isRule)) return rules;
  throw new SetupError(`${file} is damaged.`);
}

/** Why the rules cannot be read, and the fix. */
export function describeUnreadable(extension: string, error: unknown): string {
  const reason = describeThrown(error).replace(/\.?$/, ".");
  return `${reason} Restore that file, or delete it and set the rules again with \`golem permit ${extension}\`.`;
}

interface Governed {
  manifest: { name: string };
  state: StateFolder;
  log: Logger;
  installed: unknown;
}

/** The owner's rules, as a running extension follows them. */
export class OwnerRules {
  /** Set while the file cannot be read. No call may run then. */
  problem: string | undefined;
  readonly #extension: Governed;
  #rules: readonly OwnerRule[] = [];
  #text: string | undefined;
  #readAt = Number.NEGATIVE_INFINITY;

  constructor(extension: Governed) {
    this.#extension = extension;
  }

  /** It is the same list until the file changes. */
  current(): readonly OwnerRule[] {
    const time = now();
    if (time - this.#readAt >= RULES_FRESH_MS) {
      this.#readAt = time;
      this.#read();
    }
    return this.#rules;
  }

  #read(): void {
    const { manifest, state, log } = this.#extension;
    const file = state.placeOf(RULES_FILE) ?? "";
    try {
      const text = this.#mayExist(file) ? readText(file) : undefined;
      if (text !== this.#text) this.#rules = parseOwnerRules(file, text);
      this.#text = text;
      this.problem = undefined;
    } catch (error) {
      const problem = describeUnreadable(manifest.name, error);
      if (problem !== this.problem)
        log.warn(`every call is denied, since the owner's rules cannot be read: ${problem}`);
      this.problem = problem;
    }
  }

  #mayExist(file: string): boolean {
    try {
      return statSync(file, { throwIfNoEntry: false }) !== undefined;
    } catch {
      // An extension that is not installed may run as a user who cannot enter the home folder.
      return this.#extension.installed !== undefined;
    }
  }
}
