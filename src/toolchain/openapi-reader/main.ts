import { json } from "node:stream/consumers";
import { SetupError } from "../../core/protocol/errors.js";
import { FORMAT, type Operations } from "../../features/openapi/operations.js";
import { isIncluded, type SourceOptions } from "../../features/sources/config.js";
import { Document } from "./document.js";
import { readOperations } from "./read-operations.js";

// Prints what is kept of the document that its argument names. A path starts at the working folder. Its input
// lists the `include` and `exclude` of each API that uses the document.

try {
  const document = await Document.load(process.argv[2] as string);
  const apis = (await json(process.stdin)) as SourceOptions[];
  const { outputs, ...read } = readOperations(document, (id) => apis.some((api) => isIncluded(api, id)));
  const first: Operations = { format: FORMAT, inputs: document.inputs, ...read };
  process.stdout.write(`${JSON.stringify(first)}\n${JSON.stringify(outputs)}\n`);
} catch (error) {
  if (!(error instanceof SetupError)) throw error;
  process.stderr.write(error.message);
  process.exitCode = 1;
}
