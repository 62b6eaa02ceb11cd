import type { IncomingFile } from "golem-agent-sdk";
import type { Api } from "grammy";
import type { Message } from "grammy/types";
import { describe } from "./errors.js";
import type { Settings } from "./settings.js";

type Attachment = { file_id: string; file_size?: number; file_name?: string };

export type WithFile = Pick<Message, "photo" | "document" | "voice" | "audio" | "video" | "video_note">;

/** A message has one file at most. A photo comes in several sizes, of which the last is the largest. */
export function filesOf(message: WithFile, api: Api, { apiRoot, token }: Settings): IncomingFile[] {
  const kinds: [Attachment | undefined, string][] = [
    [message.photo?.at(-1), "photo.jpg"],
    [message.document, "file"],
    [message.voice, "voice.ogg"],
    [message.audio, "audio"],
    [message.video ?? message.video_note, "video.mp4"],
  ];
  const [file, usualName = ""] = kinds.find(([found]) => found) ?? [];
  if (!file) return [];
  async function download(signal: AbortSignal): Promise<Response> {
    const { file_path } = await api
      .getFile(file?.file_id ?? "", signal as never)
      .catch((error) => Promise.reject(new Error(describe(error))));
    return fetch(`${apiRoot}/file/bot${token}/${file_path}`, { signal });
  }
  return [{ name: file.file_name ?? usualName, size: file.file_size, isVoice: Boolean(message.voice), download }];
}
