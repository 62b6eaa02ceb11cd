import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { SetupError } from "../protocol/errors.js";
import { findUp, readPackageJson } from "./package-json.js";

export const SDK_NAME = "golem-agent-sdk";

/** The folder of the running copy of this package. */
export const SDK_ROOT = findUp(dirname(fileURLToPath(import.meta.url)), "package.json") as string;
export const SDK_BIN = join(SDK_ROOT, "bin", "golem.js");
/** An installed extension's copy has none. */
export const COMPILER_FILE = join("dist", "compiler.js");
/** An installed extension has it only if its code calls `openapi()`. */
export const OPENAPI_READER_FILE = join("dist", "openapi-reader.js");

export function sdkVersion(): string {
  return readPackageJson(SDK_ROOT)?.version as string;
}

/** The error for another copy of this package that cannot work with the running one. `other` is its folder, if known. */
export function incompatibleCopy(other?: string): SetupError {
  const version = (other && readPackageJson(other)?.version) ?? "a copy of another release";
  return new SetupError(
    `two copies of ${SDK_NAME} cannot work together: ${sdkVersion()} and ${version}. Have the extension and its ` +
      `libraries depend on one version (\`npm ls ${SDK_NAME}\` shows them), and use that version's \`golem\`.`,
  );
}
