import type { SignatureTable } from "../../core/extension/signatures.js";
import type { BuildRecord } from "../../start/modules/record.js";
import type { Edit } from "./edits.js";

/** A source as Vite needs it. */
export interface MarkedSource {
  text: string;
  /** Insertions only. A function's marker is a directive at the start of its body. */
  edits: Edit[];
  /** The signatures that the edits name. */
  table: SignatureTable;
  /** The imports that Vite would not follow as we do, by specifier: tsconfig's aliases, and files read as content. */
  imports: Record<string, { file: string; kind: "module" | "text" | "binary" }>;
}

export interface ViteRecord extends BuildRecord {
  /** By full path. */
  sources: Record<string, MarkedSource>;
  /** Some import was not found, and no hash would show its arrival. */
  isIncomplete: boolean;
}
