import type { ServerResponse } from "node:http";
import { readSavedFile, readSavedPath, saveResult, typeOfFile } from "../../core/call/results/files.js";
import { attachedFileLine, attachedFilesIn, UNKNOWN_TYPE, withoutFileLines } from "../../core/call/results/parts.js";
import type { StateFolder } from "../../core/extension/state.js";
import { isObject } from "../../core/protocol/json.js";
import { areTooMuchToShow, MIB, SHOWN_FILES, SHOWN_FILES_BYTES } from "../../core/protocol/limits.js";
import { Refusal, textField } from "../embedded-host/refusal.js";
import type { Details } from "./wire.js";

// The files that go from a step to the page, and from the page into a message.

const FILES_OF_STEP = 100;
const IMAGE_TYPE = /^image\/[\w.+-]+/;

export function addFile(
  details: Details,
  given: { path: string; name?: string; type?: string; isGiven?: boolean },
): void {
  const { path, name = readSavedPath(path)?.name ?? "file", type = typeOfFile(name), isGiven } = given;
  const { files = [] } = details;
  const isKnown = files.some((file) => file.path === path && file.name === name && file.isGiven === isGiven);
  if (!isKnown && files.length < FILES_OF_STEP)
    details.files = [...files, { name, path, type: IMAGE_TYPE.exec(type)?.[0] ?? UNKNOWN_TYPE, isGiven }];
}

export function addAttachedFiles(details: Details): void {
  for (const path of attachedFilesIn(details.input).filter(readSavedPath)) addFile(details, { path, isGiven: true });
}

/** Any file but an image has a type that a browser only downloads. */
export function sendFile(response: ServerResponse, { files }: Details, index: number): undefined {
  const file = files?.[index];
  const saved = file && readSavedFile(file.path, Infinity);
  if (!file || typeof saved !== "object")
    throw new Refusal(404, "There is no such file. Saved results are cleared after a while.");
  // An SVG image that is opened by itself is a document, which must not act in the page's name.
  const policy = "sandbox; default-src 'none'; style-src 'unsafe-inline'";
  response.writeHead(200, { "content-type": file.type, "content-security-policy": policy }).end(saved.bytes);
}

/** A message as a chat channel would post it. Its files are saved as results are, and so reach a model the same way. */
export function withUploads(text: string, uploads: unknown, state: StateFolder): string {
  const files = (Array.isArray(uploads) ? uploads.filter(isObject) : []).map(({ name, type, base64 }) => ({
    ...{ name: textField(name), type: textField(type) },
    bytes: Buffer.from(textField(base64), "base64"),
  }));
  if (areTooMuchToShow(files.map(({ bytes }) => bytes.length)))
    throw new Refusal(413, `A message takes ${SHOWN_FILES} files, of ${SHOWN_FILES_BYTES / MIB} MiB in all.`);
  const lines = files.map((file) => attachedFileLine(saveResult({ state }, file)));
  return [withoutFileLines(text), lines.join("\n")].filter((part) => part.trim()).join("\n\n");
}
