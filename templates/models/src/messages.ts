import type { AssistantContent, FilePart, ImagePart, ModelMessage, SystemModelMessage } from "ai";
import type { Message } from "golem-agent-sdk";
import type { ModelFile, WithFiles, WithReasoning } from "golem-agent-sdk/models";

/** A reply as the AI SDK gave it. Vendors want it back whole, with its parts in order. */
export type Parts = Exclude<AssistantContent, string>;

export function promptOf(history: WithReasoning<WithFiles<Message>, Parts>[]): {
  system: SystemModelMessage[];
  messages: ModelMessage[];
} {
  const system: SystemModelMessage[] = [];
  const messages: ModelMessage[] = [];
  const toolNames = new Map<string, string>();
  for (const message of history) {
    const { content, files = [] } = message;
    if (message.role === "system") system.push({ role: "system", content });
    else if (message.role === "user")
      messages.push({ role: "user", content: [{ type: "text", text: content }, ...files.map(partOfFile)] });
    else if (message.role === "tool") {
      const toolCallId = message.tool_call_id;
      const toolName = toolNames.get(toolCallId);
      if (!toolName) throw new Error(`the conversation has a result for ${toolCallId}, but no such call.`);
      const output = { type: "text", value: content } as const;
      messages.push({ role: "tool", content: [{ type: "tool-result", toolCallId, toolName, output }] });
    } else {
      for (const { id, function: call } of message.tool_calls ?? []) toolNames.set(id, call.name);
      messages.push({ role: "assistant", content: message.reasoning ?? partsOf(message) });
    }
  }
  return { system, messages };
}

function partOfFile({ name, type, base64 }: ModelFile): ImagePart | FilePart {
  return type.startsWith("image/")
    ? { type: "image", image: base64, mediaType: type }
    : { type: "file", data: base64, mediaType: type, filename: name };
}

function partsOf({ content, tool_calls = [] }: Message): Parts {
  const calls = tool_calls.map(({ id, function: { name, arguments: args } }) => ({
    ...({ type: "tool-call", toolCallId: id, toolName: name } as const),
    input: JSON.parse(args),
  }));
  return content ? [{ type: "text", text: content }, ...calls] : calls;
}

/** A reply's parts, if they hold more than the host keeps. */
export function reasoningIn(messages: ModelMessage[]): Parts | undefined {
  const parts = messages.flatMap(({ role, content }) =>
    role === "assistant" && Array.isArray(content) ? content : [],
  );
  const isSigned = (part: Parts[number]): boolean =>
    "providerOptions" in part && Object.values(part.providerOptions ?? {}).some((options) => options.thoughtSignature);
  return parts.some((part) => part.type === "reasoning" || isSigned(part)) ? parts : undefined;
}
