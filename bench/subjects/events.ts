import { existsSync, writeFileSync } from "node:fs";
import { agent, ChatChannel, dataDir } from "golem-agent-sdk";

/** Admits nobody until `store` has run and the extension has started again, so that every event has to wait. */
export class Chat extends ChatChannel {
  override users = existsSync(dataDir("stored")) ? ["owner"] : [];
  listen(): void {}
  send(): void {}
}

/** Gives the milliseconds that it took. */
async function store(count: number): Promise<number> {
  const startedAt = performance.now();
  for (let number = 0; number < count; number++) await agent.wake("A reading.", { data: { number }, key: `${number}` });
  const milliseconds = performance.now() - startedAt;
  writeFileSync(dataDir("stored"), "");
  return milliseconds;
}

export const tools = [store];
