import type { LocalPerson } from "../../../core/person/person.js";
import { Queue } from "../../../core/util/queue.js";
import type { Question } from "./questions.js";
import { paint } from "./style.js";

/** Asks about one call at a time, and remembers the tools that were allowed for this run. */
export function terminalApproval(question: Question): Required<LocalPerson>["approve"] {
  const always = new Set<string>();
  const queue = new Queue();
  return ({ tool, args, hints }, signal) =>
    queue.run(async () => {
      while (!always.has(tool)) {
        signal.throwIfAborted();
        const typed = await question(
          `${paint("yellow", `Allow ${tool} ${args}${hints ? ` (${hints})` : ""}?`)} [y]es, [n]o, [a]lways for this run: `,
          signal,
        );
        const answer = typed?.trim().toLowerCase();
        if (answer === undefined) return undefined;
        if (["", "n", "no"].includes(answer)) return false;
        if (["y", "yes"].includes(answer)) return true;
        if (["a", "always"].includes(answer)) always.add(tool);
      }
      return true;
    });
}
