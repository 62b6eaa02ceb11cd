import type { LocalPerson } from "../../../core/person/person.js";
import { choicesOf, readAnswer } from "../../../core/protocol/user.js";
import type { Question } from "./questions.js";
import { paint } from "./style.js";

/** Shows what an extension says to the person, and reads the answer. An empty line gives none. */
export function terminalUser(question: Question, print: (line: string) => void): LocalPerson["deliver"] {
  return async (message, signal) => {
    // An approval has been put to the terminal already, if that can be asked.
    if (message.kind === "approve") return undefined;
    if (message.kind === "tell") {
      print(paint("bold", message.text));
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
