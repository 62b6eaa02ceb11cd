import type { Extension } from "../../core/extension/extension.js";
import { encodeWithin } from "../../core/protocol/encode.js";
import { SPAN_CONTENT_LENGTH } from "../../core/protocol/limits.js";
import { shorten } from "../../core/util/text.js";

const VARIABLE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT";
const ON = ["true", "span_only", "span_and_event"];
/** `event_only` asks for content in OpenTelemetry's logs, and for none on spans. */
const OFF = ["", "false", "no_content", "event_only"];

let hasWarned = false;

/** Whether spans may hold arguments, results, messages, and the errors that may quote them. */
export function capturesContent({ env, log }: Extension): boolean {
  const value = env[VARIABLE]?.trim().toLowerCase() ?? "";
  if (ON.includes(value)) return true;
  if (!OFF.includes(value) && !hasWarned) {
    hasWarned = true;
    log.warn(`${VARIABLE} is ${JSON.stringify(value)}, so spans have no content. Set it to true or false.`);
  }
  return false;
}

/** A secret that was cut in half would go unrecognised, so the text is shortened last. */
export function shownText({ secrets }: Extension, text: string, length = SPAN_CONTENT_LENGTH): string {
  return shorten(secrets.redactData(text), length);
}

/** Text as it is, and anything else as JSON. */
export function shownValue(extension: Extension, value: unknown): string | undefined {
  const text = typeof value === "string" ? value : JSON.stringify(encodeWithin(value, SPAN_CONTENT_LENGTH).json);
  return text && shownText(extension, text);
}
