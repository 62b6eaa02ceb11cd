import { type Message, Provider, type ToolDef } from "golem-agent-sdk";

/** Repeats the last message. Replace the body of `chat` with a call to your model. */
export class Echo extends Provider {
  chat(model: string, messages: Message[], tools: ToolDef[]): Message {
    const last = messages.at(-1)?.content ?? "";
    return { role: "assistant", content: `${model} heard "${last}", and was offered ${tools.length} tools.` };
  }
}
