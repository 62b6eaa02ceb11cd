import type { JsonSchema, Message } from "./wire.js";

/**
 * Marks a request to a provider as another extension's, which waits for longer than the host does. The provider's answer
 * then has `files`, the number that its model was given. It passes between releases, as `/v1/transcribe` does.
 */
export const DIRECT_HEADER = "golem-direct";

/** Asks a provider to add `notes` to its answer or its failure. The real host never does. It passes between releases. */
export const NOTES_HEADER = "golem-notes";

/** What a provider tells the inspector of one request, with secrets hidden. */
export interface ProviderNotes {
  /** Sentences about what the model did not get. */
  leftOut: string[];
  /** For a failure that was thrown in the author's code. */
  stack?: string;
}

/** What `model.ask` asks. */
export interface ModelQuestion {
  tier: "fast" | "default";
  messages: Message[];
  /** The messages ask for JSON of this shape too. */
  schema: JsonSchema | undefined;
  /** How many pictures and PDFs the messages name. */
  files: number;
  /** What lets the provider continue the trace. */
  headers: Record<string, string>;
}

export interface ModelAnswer {
  /** JSON text, where the question has a schema. */
  text: string;
  /** Unset for an answer that was scripted or recorded. */
  from?: ModelChoice;
}

export interface ModelChoice {
  provider: string;
  model: string;
}

/** Answers in place of Golem's own model, under `golem dev` and in tests. `call` is the path of the running call. */
export type LocalModel = (question: ModelQuestion, signal: AbortSignal, call?: string) => Promise<ModelAnswer>;
