import { createInterface } from "node:readline/promises";
import type { ApprovalPrompt, LocalPerson } from "../../../core/person/person.js";
import { choicesOf, readAnswer, type SentFile } from "../../../core/protocol/user.js";
import { Queue } from "../../../core/util/queue.js";
import { isInteractive, paint } from "./style.js";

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

/** Shows what an extension says to the person, and reads the answer. An empty line gives none. */
export function terminalUser(question: Question, print: (line: string) => void): LocalPerson["deliver"] {
  return async (message, signal) => {
    // An approval has been put to the terminal already, if that can be asked.
    if (message.kind === "approve") return undefined;
    if (message.kind === "tell") {
      if (message.text.trim()) print(paint("bold", message.text));
      for (const file of message.files ?? []) print(describeFile(file));
      return undefined;
    }
    const choices = choicesOf(message);
    const prompt = paint("yellow", choices ? `${message.text} [${choices.join(", ")}]` : message.text);
    for (;;) {
      const typed = await question(`${prompt} `, signal);
      if (typed === undefined) print(`${prompt} ${paint("dim", "(no answer: there is no terminal to type at)")}`);
      if (!typed?.trim()) return undefined;
      const answer = readAnswer(message, typed);
      if (answer !== undefined) return answer;
    }
  };
}

export function describeFile({ name, path }: SentFile): string {
  return paint("cyan", `File ${name}: ${path}`);
}

export function approvalQuestion({ tool, args, hints, turn, isFromOutside }: ApprovalPrompt): string {
  // The person at hand knows of a turn that they began.
  return `${isFromOutside ? `Turn: ${turn}. ` : ""}Allow ${tool} ${args}${hints ? ` (${hints})` : ""}?`;
}

/** Asks about one call at a time, and remembers the tools that were allowed for this run. */
export function terminalApproval(question: Question): Required<LocalPerson>["approve"] {
  const always = new Set<string>();
  const queue = new Queue();
  return (prompt, signal) =>
    queue.run(async () => {
      while (!always.has(prompt.tool) || prompt.isFromOutside) {
        signal.throwIfAborted();
        const typed = await question(
          `${paint("yellow", approvalQuestion(prompt))} [y]es, [n]o, [a]lways for this run: `,
          signal,
        );
        const answer = typed?.trim().toLowerCase();
        if (answer === undefined) return undefined;
        if (["", "n", "no"].includes(answer)) return false;
        if (["a", "always"].includes(answer)) always.add(prompt.tool);
        if (["y", "yes", "a", "always"].includes(answer)) break;
      }
      return true;
    });
}
