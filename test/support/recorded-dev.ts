import { withInspector, witnessed } from "../../src/toolchain/cli/dev/person.js";
import { Inspection } from "../../src/toolchain/inspector/inspection.js";
import { startHostHere } from "./in-process.js";

const NO_TERMINAL = { approve: async () => undefined, deliver: async () => undefined, canAsk: () => false };

/**
 * Runs extensions in this process with the person and the recorder of `golem dev --ui`. `onQuestion` gets each message,
 * and the question that the page would answer, unless a `person` takes the place of the page.
 */
export async function recordedDev(extensions, onQuestion, { person, ...options } = {}) {
  let inspection = null;
  const questions = {
    open(extension, message, call, signal) {
      const question = inspection.questions.open(extension, message, call, signal);
      onQuestion(message, question);
      return question;
    },
  };
  function personFor(host) {
    inspection ??= new Inspection(host);
    return witnessed(host, "sample", person ?? withInspector(questions, "sample", NO_TERMINAL));
  }
  const kit = await startHostHere({ extensions, personFor, ...options });
  return { host: inspection.host, recorder: inspection.recorder, kit };
}

/** A model's reply with these calls, each as `[name, arguments]`. */
export function calling(...calls) {
  const wire = ([name, args = {}], at) => ({
    id: `c${at}`,
    type: "function",
    function: { name, arguments: JSON.stringify(args) },
  });
  return { tool_calls: calls.map(wire) };
}
