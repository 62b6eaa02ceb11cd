/** The answer to a prompt. Ctrl-C at one ends the command. */
export function answered<Answer>(answer: Answer | symbol): Answer {
  return typeof answer === "symbol" ? process.exit(130) : answer;
}
