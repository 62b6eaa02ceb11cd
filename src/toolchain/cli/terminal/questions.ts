import { createInterface } from "node:readline/promises";
import { Queue } from "../../../core/util/queue.js";
import { isInteractive } from "./style.js";

/** Gives the typed line, which is empty if the question was cut short, or `undefined` when the terminal cannot be asked. */
export type Question = (prompt: string, signal: AbortSignal) => Promise<string | undefined>;

/** A terminal has room for one question. */
export function oneAtATime(question: Question): Question {
  const queue = new Queue();
  return (prompt, signal) => queue.run(() => (signal.aborted ? "" : question(prompt, signal)));
}

/** For a command that has no prompt of its own. */
export const plainQuestion: Question = async (prompt, signal) => {
  if (!isInteractive()) return undefined;
  const lines = createInterface({ input: process.stdin, output: process.stderr });
  const closed = new Promise<string>((resolve) => lines.once("close", () => resolve("")));
  return Promise.race([lines.question(prompt, { signal }).catch(() => ""), closed]).finally(() => lines.close());
};
