import { json } from "node:stream/consumers";
import { SetupError } from "../../core/protocol/errors.js";
import { isIncluded, type SourceOptions } from "../../features/sources/config.js";
import { Document } from "./document.js";
import { readOperations, storedForm } from "./read-operations.js";

// Prints what is kept of the document that its argument names. A path starts at the working folder. Its input
// lists the `include` and `exclude` of each API that uses the document.

try {
  const document = await Document.load(process.argv[2] as string);
  const apis = (await json(process.stdin)) as SourceOptions[];
  const reading = readOperations(document, (id) => apis.some((api) => isIncluded(api, id)));
  process.stdout.write(storedForm(reading, document.inputs));
} catch (error) {
  if (!(error instanceof SetupError)) throw error;
  process.stderr.write(error.message);
  process.exitCode = 1;
}
