import { clearLine, createInterface, cursorTo, type Interface } from "node:readline";
import type { Question } from "./person.js";
import { isInteractive, paint } from "./style.js";

/** The terminal under `golem dev`: a prompt that log lines scroll above, which a channel can take over. */
export class Chat {
  #lines: Interface | undefined;
  #isPrompting = false;
  #isYielded = false;

  /** Writes a line that is already safe. */
  print(line: string, stream: NodeJS.WriteStream = process.stderr): void {
    if (this.#isPrompting) {
      cursorTo(process.stderr, 0);
      clearLine(process.stderr, 0);
    }
    stream.write(`${line}\n`);
    if (this.#isPrompting) this.#lines?.prompt(true);
  }

  /** Hands each line to `answer`, one at a time. True when the input ended, false when a channel took it. */
  async converse(answer: (line: string) => Promise<void>): Promise<boolean> {
    if (this.#isYielded) return false;
    const output = isInteractive() ? process.stderr : undefined;
    const lines = createInterface({ input: process.stdin, output, crlfDelay: Number.POSITIVE_INFINITY });
    this.#lines = lines;
    lines.on("SIGINT", () => process.kill(process.pid, "SIGINT"));
    lines.on("close", () => {
      this.#lines = undefined;
      this.#isPrompting = false;
    });
    this.#prompt();
    for await (const line of lines) {
      this.#isPrompting = false;
      // `trim` also takes the byte order mark of a piped file.
      if (line.trim()) await answer(line.trim());
      this.#prompt();
    }
    return !this.#isYielded;
  }

  /** Stops reading, for a channel that reads the terminal itself, or at the end. */
  yield(): void {
    this.#isYielded = true;
    this.#lines?.close();
  }

  get canAsk(): boolean {
    return this.#lines !== undefined && isInteractive();
  }

  readonly question: Question = async (prompt, signal) => {
    const lines = this.#lines;
    if (!lines || !this.canAsk) return undefined;
    const wasPrompting = this.#isPrompting;
    // What was typed ahead was meant for the chat, and must not answer this.
    lines.write(null, { ctrl: true, name: "e" });
    lines.write(null, { ctrl: true, name: "u" });
    this.#isPrompting = true;
    const typed = await new Promise<string>((resolve) => {
      const refuse = (): void => resolve("");
      signal.addEventListener("abort", refuse);
      lines.once("close", refuse).question(prompt, { signal }, (text) => {
        lines.off("close", refuse);
        resolve(text);
      });
    });
    this.#isPrompting = false;
    if (wasPrompting) this.#prompt();
    return typed;
  };

  #prompt(): void {
    if (!this.#lines || !this.canAsk) return;
    this.#isPrompting = true;
    this.#lines.setPrompt(paint("cyan", "> "));
    this.#lines.prompt();
  }
}
