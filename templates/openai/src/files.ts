import type { Message } from "golem-agent-sdk";
import type { ModelFile, WithFiles } from "golem-agent-sdk/models";
import type OpenAI from "openai";

/** A message with no files keeps its plain text, since some servers take nothing else. */
export function withParts({ files, ...message }: WithFiles<Message>): OpenAI.ChatCompletionMessageParam {
  if (!files) return message as OpenAI.ChatCompletionMessageParam;
  return { role: "user", content: [{ type: "text", text: message.content }, ...files.map(partOf)] };
}

export function dataUrlOf({ type, base64 }: ModelFile): string {
  return `data:${type};base64,${base64}`;
}

function partOf(file: ModelFile): OpenAI.ChatCompletionContentPart {
  return file.type.startsWith("image/")
    ? { type: "image_url", image_url: { url: dataUrlOf(file) } }
    : { type: "file", file: { filename: file.name, file_data: dataUrlOf(file) } };
}
