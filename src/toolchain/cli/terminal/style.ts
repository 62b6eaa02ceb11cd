import { styleText } from "node:util";
import { printable } from "../../../core/util/text.js";
import { ignoreClosedOutputs } from "../../../start/process/exit.js";

type Style = "bold" | "dim" | "red" | "green" | "yellow" | "cyan";

/** Text made safe for a terminal, and coloured if the stream is one and NO_COLOR is not set. */
export function paint(style: Style, text: string, stream: { isTTY?: boolean } = process.stderr): string {
  const isWanted = stream.isTTY && !process.env.NO_COLOR && process.env.TERM !== "dumb";
  return isWanted ? styleText(style, printable(text), { validateStream: false }) : printable(text);
}

/** Writes a line that is already safe. */
export function say(line: string): void {
  process.stderr.write(`${line}\n`);
}

export function isInteractive(): boolean {
  return Boolean(process.stdin.isTTY && process.stderr.isTTY);
}

export type Progress = (step: string) => void;
/** Leaves the terminal to a question. */
type Pause = (ask: () => Promise<void>) => Promise<void>;

/** Shows the steps of long work: on a spinner at a terminal, and as lines elsewhere. */
export async function withProgress<Value>(work: (progress: Progress, pause: Pause) => Promise<Value>): Promise<Value> {
  if (!isInteractive())
    return work(
      (step) => say(`${printable(step)}…`),
      (ask) => ask(),
    );
  const { spinner } = await import("@clack/prompts");
  const shown = spinner({ output: process.stderr, withGuide: false, onCancel: () => process.exit(130) });
  shown.start();
  try {
    return await work(
      (step) => shown.message(printable(step)),
      async (ask) => {
        shown.clear();
        await ask();
        shown.start();
      },
    );
  } finally {
    shown.clear();
  }
}

/** Writes safe text to standard output, and waits until it has gone. False when the reader has left, as `head` does. */
export function print(text: string): Promise<boolean> {
  if (process.stdout.listenerCount("error") === 0) ignoreClosedOutputs();
  return new Promise((resolve) => process.stdout.write(text, (error) => resolve(!error)));
}

export function printJson(value: unknown): Promise<boolean> {
  return print(`${printable(JSON.stringify(value, null, 2))}\n`);
}
