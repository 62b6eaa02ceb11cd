/** The marks that open models put around their reasoning, which a server that has no parser for them passes on. */
const MARKS = [
  ["<think>", "</think>"],
  ["<thinking>", "</thinking>"],
  ["<thought>", "</thought>"],
  ["[THINK]", "[/THINK]"],
  ["◁think▷", "◁/think▷"],
] as const;
/** Some chat templates end with the opening tag, so the reply has only the other, on a line of its own. */
const CLOSING_ALONE = /^<\/think>[ \t]*\r?$/m;

/**
 * Gives a reply's text without the reasoning that some servers leave at its start, such as `<think>…</think>`. Reasoning
 * that never ends leaves nothing. Tags later in the text are part of the answer, and stay.
 * @example
 * withoutThinking("<think>They greet me.</think>Good morning."); // "Good morning."
 */
export function withoutThinking(text: string): string {
  let rest = text;
  for (;;) {
    const start = rest.trimStart();
    const [, closing] = MARKS.find(([opening]) => start.startsWith(opening)) ?? [];
    if (!closing) break;
    const end = start.indexOf(closing);
    rest = end === -1 ? "" : start.slice(end + closing.length).trimStart();
  }
  const alone = rest === text ? CLOSING_ALONE.exec(text) : null;
  if (!alone || /<think>|```/.test(text.slice(0, alone.index))) return rest;
  return text.slice(alone.index + alone[0].length).trimStart();
}
