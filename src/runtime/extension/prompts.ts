import { toJsonValue } from "../protocol/encode.js";
import { redact } from "./extension.js";

/** A call's arguments as the person who approves it sees them. */
export function argumentsForPrompt({ args }: { args: unknown }): string {
  return redact(JSON.stringify(toJsonValue(args, "the input")));
}
