import { createRequire } from "node:module";

/** Loads one of this package's dependencies on first use, and synchronously, so that a start does not pay for it. */
export function lazyRequire<Library>(name: string): Library {
  return createRequire(import.meta.url)(name);
}
