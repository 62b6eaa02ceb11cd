import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { temporaryFolder, write } from "../project.js";
import { tarballOf } from "./user.js";

/** A package with no code to speak of. The fields go into its package.json. */
export function library(name, version, fields = {}, folder = temporaryFolder()) {
  return write(folder, { "package.json": { name, version, ...fields }, "index.js": "" });
}

export async function publish(mirror, ...args) {
  mirror.add(await tarballOf(library(...args)));
}

/** The folder of the package that the user's greeter reaches through these imports, each made by the one before. */
export function reached(user, ...names) {
  const extension = join(user.extensions, "greeter");
  const [release] = /release-\w+/.exec(readFileSync(join(extension, ".venv/bin/python"), "utf8"));
  return ["greeter", ...names].reduce(findPackage, join(extension, release));
}

function findPackage(from, name) {
  const folder = join(from, "node_modules", name);
  return existsSync(folder) || from === "/" ? folder : findPackage(join(from, ".."), name);
}

export function versionOf(user, ...names) {
  return JSON.parse(readFileSync(join(reached(user, ...names), "package.json"), "utf8")).version;
}
