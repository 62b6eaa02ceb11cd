import { createInterface } from "node:readline";
import { stripVTControlCharacters } from "node:util";
import { Channel, type Client, GolemError } from "golem-agent-sdk";

/** Sends each line of standard input to the agent, and prints the reply. Replace the lines with your chat's messages. */
export class Terminal extends Channel {
  async run(client: Client, stop: AbortSignal): Promise<void> {
    const lines = createInterface({ input: process.stdin, signal: stop });
    for await (const line of lines) {
      if (line.trim()) console.log(await this.answer(client, line, stop));
    }
  }

  async answer(client: Client, text: string, signal?: AbortSignal): Promise<string> {
    try {
      return harmless(await client.send("terminal", this.id, text, { signal }));
    } catch (error) {
      // One failed turn is no reason to stop the channel.
      if (error instanceof GolemError) return `The turn failed: ${harmless(error.message)}`;
      throw error;
    }
  }
}

/** A reply or an error may quote a web page or a file, which must not get to steer the terminal. */
function harmless(text: string): string {
  return stripVTControlCharacters(text).replace(/[^\P{Cc}\n\t]/gu, "");
}
