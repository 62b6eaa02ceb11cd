import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import { givenStateRoot } from "../environment/state-root.js";
import { SetupError } from "../protocol/errors.js";
import { describeThrown } from "../util/thrown.js";

const PRIVATE = { recursive: true, mode: 0o700 };

export interface StateLocation {
  /** Holds a folder for each extension. Without one, the state lasts as long as the process. */
  root: string | undefined;
  name: string;
  /** The root lies in a project, whose repository and package must not take it in. */
  isInProject?: boolean;
}

/** The folder for all that outlives an extension's process. Nothing is made until it is asked for. */
export class StateFolder {
  /** Unset in a process that `golem` did not start. */
  location: StateLocation | undefined;
  #temporary: string | undefined;

  /** A path within one part of the state, such as `data`. The folders that lead to it are made. */
  pathIn(part: string, segments: string[]): string {
    const {
      root = this.#temporaryRoot(),
      name,
      isInProject,
    } = this.location ?? { root: givenStateRoot(), name: "extension" };
    const base = join(root, folderNameOf(name), part);
    const path = resolve(base, ...segments);
    const inner = relative(base, path);
    if (inner.split(sep)[0] === ".." || isAbsolute(inner)) {
      throw new Error(`${JSON.stringify(join(...segments))} is outside the ${part} folder. Give a path within it.`);
    }
    try {
      mkdirSync(inner ? dirname(path) : base, PRIVATE);
      if (isInProject && !existsSync(join(root, ".gitignore"))) writeFileSync(join(root, ".gitignore"), "*\n");
    } catch (error) {
      if (existsSync(base)) throw error;
      throw new SetupError(
        `cannot make ${base}: ${describeThrown(error)}. Point GOLEM_STATE_DIR at a writable folder.`,
      );
    }
    return path;
  }

  #temporaryRoot(): string {
    if (this.#temporary) return this.#temporary;
    const folder = temporaryStateRoot();
    this.#temporary = folder;
    process.once("exit", () => rmSync(folder, { recursive: true, force: true }));
    return folder;
  }
}

/** `--name` may be any text. A name that the host would install stays as it is. */
export function folderNameOf(extension: string): string {
  return encodeURIComponent(extension).replace(/^\./, "%2E");
}

export function temporaryStateRoot(): string {
  return mkdtempSync(join(tmpdir(), "golem-state-"));
}
