import type { JsonObject } from "../../core/protocol/json.js";
import type { Body } from "../../features/openapi/operations.js";
import { type Document, membersOf } from "./document.js";

/** Best first. */
const ENCODINGS: [Body["encoding"], RegExp][] = [
  ["json", /^application\/json\s*(;|$)/i],
  ["json", /merge-patch\+json/i],
  ["json", /[/+]json\s*(;|$)|^(\*|application)\/\*/i],
  ["form", /^application\/x-www-form-urlencoded/i],
  ["multipart", /^multipart\/form-data/i],
  ["text", /^text\/[^*]|[/+](xml|(x-)?yaml)\s*(;|$)/i],
  ["file", /./],
];

export interface Media {
  type: string;
  encoding: Body["encoding"];
  details: JsonObject;
}

/** The media type that suits a model best, of those in a `content`. */
export function chooseMedia(document: Document, content: unknown): Media | undefined {
  const offered = membersOf(content);
  for (const [encoding, pattern] of ENCODINGS) {
    const [type, details] = offered.find(([name]) => pattern.test(name)) ?? [];
    if (type !== undefined) return { type, encoding, details: document.resolve(details) };
  }
  return undefined;
}
