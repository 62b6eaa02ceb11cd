import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { errorCode, SetupError } from "../protocol/errors.js";
import { isObject, parseJson } from "../protocol/json.js";

export interface PackageJson {
  name?: string;
  version?: string;
  description?: string;
  dependencies?: Record<string, string>;
  [key: string]: unknown;
}

/** A file's text without its byte order mark, or `undefined` when there is no such file. */
export function readText(file: string): string | undefined {
  let bytes: Buffer;
  try {
    bytes = readFileSync(file);
  } catch (error) {
    if (errorCode(error) === "ENOENT" || errorCode(error) === "ENOTDIR") return undefined;
    throw new SetupError(`cannot read ${file}: ${(error as Error).message}`);
  }
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new SetupError(`${file} is not UTF-8 text. Save it as UTF-8.`);
  }
}

/** A file's parsed value, or `undefined` when the file is missing or is not JSON. */
export function readJsonFile(file: string): unknown {
  return parseJson(readText(file) ?? "");
}

export function readPackageJson(folder: string): PackageJson | undefined {
  const file = join(folder, "package.json");
  const text = readText(file);
  if (text === undefined) return undefined;
  let parsed: unknown;
  try {
    parsed = JSON.parse(text);
  } catch (error) {
    throw new SetupError(`${file} is not valid JSON: ${(error as Error).message}. Correct it and try again.`);
  }
  if (!isObject(parsed)) throw new SetupError(`${file} must hold a JSON object.`);
  return parsed;
}

export function writePackageJson(folder: string, packageJson: PackageJson): void {
  writeFileSync(join(folder, "package.json"), `${JSON.stringify(packageJson, null, 2)}\n`);
}

/** The nearest folder, from this one upwards, that has the entry. */
export function findUp(folder: string, entry: string): string | undefined {
  if (existsSync(join(folder, entry))) return folder;
  const parent = dirname(folder);
  return parent === folder ? undefined : findUp(parent, entry);
}

/** The folder of an installed package, as seen from `folder`. */
export function findPackage(folder: string, name: string): string | undefined {
  const holder = findUp(folder, join("node_modules", name, "package.json"));
  return holder && join(holder, "node_modules", name);
}

/** `@acme/kit/sub` is in the package `@acme/kit`. */
export function packageOfSpecifier(specifier: string): string {
  return specifier.split("/", specifier.startsWith("@") ? 2 : 1).join("/");
}
