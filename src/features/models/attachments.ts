import { parse } from "node:path";
import { bodyIn } from "../../core/call/results/contents.js";
import { fileOf, saveResult, typeOfFile } from "../../core/call/results/files.js";
import { type Attachment, attachedFileLine, redactPart, withoutFileLines } from "../../core/call/results/parts.js";
import type { Extension } from "../../core/extension/extension.js";
import { ToolError } from "../../core/protocol/errors.js";
import { areTooMuchToShow, MIB, SHOWN_FILES, SHOWN_FILES_BYTES, SHOWN_TYPE } from "../../core/protocol/limits.js";

/**
 * A prompt with its files. Text goes into the message, where any provider takes it. A picture or a PDF is saved as a
 * result is, and so reaches the model by the same way. `count` is the number of those.
 */
export async function withAttachments(
  extension: Extension,
  prompt: string,
  given: (Blob | string)[],
): Promise<{ content: string; count: number }> {
  const files = await Promise.all(given.map(opened));
  if (areTooMuchToShow(files.map(({ size }) => size)))
    throw refusal(`a model is given at most ${SHOWN_FILES} files at once, of ${SHOWN_FILES_BYTES / MIB} MiB in all.`);
  const texts: string[] = [];
  const paths = new Set<string>();
  for (const file of files) {
    const body = (await bodyIn(extension, file, "model.ask", new AbortController().signal)) as Attachment;
    const { type, text, name = "" } = body;
    // The saved file's extension tells the provider its type, and the one that it came with may be wrong.
    if (SHOWN_TYPE.test(type) && body.bytes.length > 0)
      paths.add(
        saveResult(extension, {
          ...(redactPart(extension, body) as Attachment),
          name: parse(name).name.replaceAll(".", "_"),
        }),
      );
    else if (text && !text.includes("\0"))
      texts.push(`[The text of the file ${JSON.stringify(name)}]\n${text}\n[The end of that file]`);
    else if (text === "") throw refusal(`the file ${JSON.stringify(name)} is empty.`);
    else
      throw refusal(
        `a model can be given text, JPEG, PNG, GIF, WebP and PDF, but ${JSON.stringify(name)} is none of those.`,
      );
  }
  return {
    content: [...[prompt, ...texts].map((text) => withoutFileLines(text)), ...[...paths].map(attachedFileLine)].join(
      "\n\n",
    ),
    count: paths.size,
  };
}

async function opened(given: Blob | string): Promise<Blob> {
  const file = await fileOf(given);
  // A name such as `main.ts` passes for a video's, so anything else is text if it reads as that.
  const type = [file.type, typeOfFile(file.name)].find((one) => SHOWN_TYPE.test(one) || one.includes("charset="));
  return new File([file], file.name, { type });
}

function refusal(problem: string): ToolError {
  return new ToolError(problem, { kind: "constraint" });
}
