import { ChatChannel, type Incoming } from "golem-agent-sdk";

/** How many messages are timed, at each end of the backlog. */
const TIMED = 50;

type Receive = (message: Incoming) => Promise<void>;

let onListening: (receive: Receive) => void;
const listening = new Promise<Receive>((resolve) => {
  onListening = resolve;
});
let lastId = 0;
const repliedAt: number[] = [];

/** A chat whose service is this process, so that only the channel's own work is timed. */
export class Chat extends ChatChannel {
  override users = ["owner"];

  listen(receive: Receive): void {
    onListening(receive);
  }

  send(): void {
    repliedAt.push(performance.now());
  }
}

/** Writes messages, and gives the milliseconds that it took to store each of the last. */
async function storing(count: number): Promise<number> {
  const receive = await listening;
  let startedAt = 0;
  for (let left = count; left > 0; left--) {
    if (left === TIMED) startedAt = performance.now();
    await receive({
      id: String(++lastId),
      chat: "chat",
      sender: "owner",
      text: `Message ${lastId}. ${"word ".repeat(20)}`,
    });
  }
  return (performance.now() - startedAt) / TIMED;
}

/** Gives the milliseconds from one of the first replies to the next, once they have been sent. */
async function answering(): Promise<number> {
  while (repliedAt.length <= TIMED) await new Promise((resolve) => setTimeout(resolve, 100));
  return ((repliedAt[TIMED] as number) - (repliedAt[0] as number)) / TIMED;
}

export const tools = [storing, answering];
