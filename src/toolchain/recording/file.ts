import { existsSync, mkdirSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { readText } from "../../core/environment/package-json.js";
import { refuseNewerFormat } from "../../core/extension/state-files.js";
import { SetupError } from "../../core/protocol/errors.js";
import { isObject } from "../../core/protocol/json.js";
import { replaceFile } from "../../core/util/replace-file.js";
import { roundedInteger } from "./json-text.js";
import { FORMAT, type Recording } from "./recording.js";
import { checkedRecording } from "./shape.js";

/** Replaces the file in one step, and makes the folders that lead to it. */
export function writeRecording(path: string, recording: Recording): void {
  writeRecordingText(path, recordingText(recording));
}

export function recordingText(recording: Recording): string {
  return `${JSON.stringify(recording, null, 2)}\n`;
}

export function writeRecordingText(path: string, text: string): void {
  const file = existsSync(path) ? realpathSync(path) : path;
  inFolderOf(file, () => replaceFile(file, text));
}

/** Throws what `writeRecording` would, and leaves no file. */
export function requireWritable(path: string): void {
  const probe = `${path}.${process.pid}.new`;
  inFolderOf(path, () => {
    writeFileSync(probe, "");
    rmSync(probe);
  });
}

function inFolderOf(file: string, write: () => void): void {
  try {
    mkdirSync(dirname(file), { recursive: true });
    write();
  } catch (error) {
    throw new SetupError(`cannot write ${file}: ${(error as Error).message}. Choose a place that can be written.`);
  }
}

/** A mistake in the file is a `SetupError` that names its place. */
export function readRecording(path: string): Recording {
  const text = readText(path);
  if (text === undefined)
    throw new SetupError(`there is no file ${path}. Make a recording with \`golem dev --record <file>\`.`);
  const value = parsed(path, text);
  if (!isObject(value) || !("format" in value || "turns" in value))
    throw new SetupError(`${path} is not a recording. Make one with \`golem dev --record <file>\`.`);
  refuseNewerFormat(path, value.format, FORMAT);
  const rounded = roundedInteger(text);
  if (rounded) {
    throw new SetupError(
      `${path}:${lineAt(text, rounded.index)}: the number ${rounded.digits} would be rounded. Give the whole of "arguments" or "result" as a string of JSON.`,
    );
  }
  try {
    return checkedRecording(value);
  } catch (error) {
    throw error instanceof SetupError ? new SetupError(`${path}: ${error.message}`) : error;
  }
}

function parsed(path: string, text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    const { message } = error as Error;
    throw new SetupError(
      `${path}:${lineAt(text, faultIn(text))} is not valid JSON: ${message.replace(/\s+/g, " ")}. Correct it and try again.`,
    );
  }
}

/** Node names no position for some mistakes, so this finds the longest start of the text that is only unfinished. */
function faultIn(text: string): number {
  const isSound = (length: number): boolean => {
    try {
      JSON.parse(text.slice(0, length));
      return true;
    } catch (error) {
      const { message } = error as Error;
      return message.startsWith("Unexpected end") || Number(/at position (\d+)/.exec(message)?.[1]) >= length;
    }
  };
  let [sound, unsound] = [0, text.length];
  while (unsound - sound > 1) {
    const middle = (sound + unsound) >> 1;
    if (isSound(middle)) sound = middle;
    else unsound = middle;
  }
  return sound;
}

function lineAt(text: string, index: number): number {
  return text.slice(0, index).split("\n").length;
}
