import mime from "mime";
import type { Extension } from "../../extension/extension.js";
import { ToolError } from "../../protocol/errors.js";
import { MIB, TOLD_FILES, TOLD_FILES_BYTES } from "../../protocol/limits.js";
import type { SentFile } from "../../protocol/user.js";
import { bodyIn } from "./contents.js";
import { fileOf, saveResult, typeOfFile } from "./files.js";
import { type Attachment, redactPart } from "./parts.js";

/** Saves the files of a `user.tell` as results are saved, so that they travel as paths and hold no secret. */
export async function saveToldFiles(extension: Extension, given: unknown): Promise<SentFile[]> {
  if (!Array.isArray(given) || !given.every((one) => typeof one === "string" || one instanceof Blob))
    throw new ToolError("user.tell() needs a list as its files, each a File or a path.", { kind: "invalid_input" });
  const files = await Promise.all(given.map(fileOf));
  if (files.length > TOLD_FILES || files.reduce((sum, { size }) => sum + size, 0) > TOLD_FILES_BYTES) {
    const problem = `user.tell() sends at most ${TOLD_FILES} files at once, of ${TOLD_FILES_BYTES / MIB} MiB in all.`;
    throw new ToolError(problem, { kind: "constraint" });
  }
  const saved: SentFile[] = [];
  for (const file of files) {
    const body = (await bodyIn(extension, file, "user.tell", new AbortController().signal)) as Attachment;
    const { name = "", ...content } = redactPart(extension, body) as Attachment;
    const suffix = !typeOfFile(name) && file.type && mime.getExtension(content.type);
    const named = suffix && (!name.includes(".") || content.type.startsWith("image/")) ? `${name}.${suffix}` : name;
    saved.push({ name: named, path: saveResult(extension, { ...content, name: named }) });
  }
  return saved;
}
