import type { StandardSchemaV1 } from "@standard-schema/spec";
import { currentScope } from "../core/call/call.js";
import { currentExtension } from "./ambient.js";
import type { ArgumentsOfSchema, EarlyZodSchema } from "./infer.js";

/** The options of `model.ask`, beside its `schema`. */
export interface AskOptions {
  /** Instructions for the model. Put words from outside in the prompt, and never here. */
  system?: string;
  /** Pictures, PDFs and text files, each a `File`, a `Blob` or a path. It rejects if the model cannot see one. */
  files?: readonly (Blob | string)[];
  /** Which of Golem's models answers: its `fast_model` or its `default_model`. Default: `"fast"`. */
  tier?: "fast" | "default";
  /** Stops the request, and the promise rejects with the signal's reason. Cancelling the running tool call does too. */
  signal?: AbortSignal;
}

type ValueOf<Schema> = Schema extends StandardSchemaV1
  ? StandardSchemaV1.InferOutput<Schema>
  : Schema extends EarlyZodSchema<unknown, infer Output>
    ? Output
    : ArgumentsOfSchema<Schema>;

/** The language model that Golem is set up with. A failure is a `ToolError`. */
export interface Model {
  /**
   * Asks for a value that fits `schema`, which is what a tool takes as its `input`. It rejects if the answer does not fit.
   * @example
   * import { z } from "zod";
   *
   * const { total } = await model.ask("Read the total.", { files: ["receipt.jpg"], schema: z.object({ total: z.number() }) });
   */
  ask<const Schema extends object>(prompt: string, options: AskOptions & { schema: Schema }): Promise<ValueOf<Schema>>;
  /**
   * Makes one request, with no tools and no saved conversation, and gives the model's text.
   * @example
   * const gist = await model.ask("Summarise: The meeting has moved to Friday.", { system: "Use five words." });
   */
  ask(prompt: string, options?: AskOptions): Promise<string>;
}

/**
 * Asks Golem's own model, so that a tool needs no key. Under `golem dev` it is the one that `--model` names, and in a
 * test it is scripted.
 * @example
 * const gist = await model.ask("Summarise: The meeting has moved to Friday.");
 */
export const model: Model = {
  async ask(prompt: string, options?: object) {
    const [extension, scope] = [currentExtension(), currentScope()];
    const { ask } = await import("../features/models/ask.js");
    return ask(extension, scope, prompt, options) as Promise<never>;
  },
};
