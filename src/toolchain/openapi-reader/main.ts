import { SetupError } from "../../core/protocol/errors.js";
import { FORMAT, type Operations } from "../../features/openapi/operations.js";
import { Document } from "./document.js";
import { readOperations } from "./read-operations.js";

// Prints what is kept of the document that its argument names. A path starts at the working folder.

try {
  const document = await Document.load(process.argv[2] as string);
  const { outputs, ...read } = readOperations(document);
  const first: Operations = { format: FORMAT, inputs: document.inputs, ...read };
  process.stdout.write(`${JSON.stringify(first)}\n${JSON.stringify(outputs)}\n`);
} catch (error) {
  if (!(error instanceof SetupError)) throw error;
  process.stderr.write(error.message);
  process.exitCode = 1;
}
