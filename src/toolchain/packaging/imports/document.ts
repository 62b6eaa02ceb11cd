import { Document } from "../../openapi-reader/document.js";
import { type Reading, readOperations } from "../../openapi-reader/read-operations.js";

interface Whole {
  title: string;
  version: string;
  reading: Reading;
}

/** An install needs a document twice: to make the entry, and to make the package. */
const read = new Map<string, Promise<Whole>>();

/** Reads every operation of a document, once for a command. */
export function readWhole(spec: string): Promise<Whole> {
  const whole =
    read.get(spec) ??
    Document.load(spec).then((document) => {
      const { title = "", version = "" } = document.resolveOrEmpty(document.root.info);
      return { title: String(title), version: String(version), reading: readOperations(document, () => true) };
    });
  read.set(spec, whole);
  return whole;
}
