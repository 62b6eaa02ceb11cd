import type { LogLine } from "./core/extension/events.js";
import type { Declared, ExtensionOptions } from "./core/extension/extension.js";
import { Extension } from "./core/extension/extension.js";
import { printLogLine } from "./core/extension/stderr.js";
import { tracedCalls } from "./features/tracing/load.js";
import { personInChats } from "./host/person/person.js";

/** Makes an extension: the core, with the features that every one has. Its log goes to `print`. */
export function createExtension(
  manifest: Declared,
  { person = personInChats, aroundCall = tracedCalls, print = printLogLine, ...options }: CreateOptions = {},
): Extension {
  const extension = new Extension(manifest, { ...options, person, aroundCall });
  extension.events.on("log", print);
  return extension;
}

export interface CreateOptions extends Partial<ExtensionOptions> {
  print?(line: LogLine): void;
}
