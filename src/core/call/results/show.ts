import type { Unread } from "../../protocol/encode.js";
import type { Call, Result } from "../call.js";
import { plainContent, withContents } from "./contents.js";
import {
  type Attachment,
  describeAttachment,
  isBinary,
  joinParts,
  type Part,
  redactPart,
  textOfParts,
} from "./parts.js";
import { NOTHING } from "./text.js";

/** A result that has its text for a model. */
export type Shown = Result & { text: string };

/** A result with its contents read: as `parts` if it is a file or a list of files and strings, and else as data. */
interface Read {
  data: unknown;
  parts?: Part[];
  /** The binary content that lay within the data, for a caller that takes files. */
  attachments: Attachment[];
}

export async function readForModel(call: Call, result: unknown, unread: Unread[]): Promise<Read> {
  const bodies = new Map<unknown, Attachment>();
  const data = await withContents(call, result, unread, (body, holder) => {
    bodies.set(holder, body);
    if (!isBinary(body)) return plainContent(body);
    return call.takesFiles ? describeAttachment(body, "attached") : textOfParts(call.extension, [body], call);
  });
  const attachments = call.takesFiles ? [...bodies.values()].filter(isBinary) : [];
  const items = Array.isArray(result) ? result : [result];
  // The text of a `Response` is an answer, and a `Blob` of text is a file.
  const isFile = (item: unknown): boolean =>
    bodies.has(item) && (isBinary(bodies.get(item) as Attachment) || (call.takesFiles && !("status" in Object(item))));
  if (!items.some(isFile) || !items.every((item) => typeof item === "string" || bodies.has(item)))
    return { data, attachments };
  const parts = items.map((item) => (isFile(item) ? bodies.get(item) : (bodies.get(item)?.text ?? item)));
  return { data, parts, attachments: [] };
}

export async function showParts(call: Call, value: unknown, given: Part[]): Promise<Shown> {
  const { extension, takesFiles } = call;
  const parts = given.map((part) => redactPart(extension, part));
  const text = takesFiles ? joinParts(parts, () => "attached") : await textOfParts(extension, parts, call);
  return { value, text: text || NOTHING, parts: takesFiles && parts.length > 0 ? parts : undefined };
}
