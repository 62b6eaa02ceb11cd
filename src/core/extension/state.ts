import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import { givenStateRoot } from "../environment/state-root.js";
import { SetupError } from "../protocol/errors.js";
import { describeThrown } from "../util/thrown.js";
import { makePrivateFolder } from "./state-files.js";

/** The folder for all that outlives an extension's process. Nothing is made until it is asked for. */
export class StateFolder {
  /** Holds a folder for each extension. */
  root: string | undefined;
  readonly #name: string;
  readonly #isInProject: boolean;
  #temporary: string | undefined;

  /**
   * Without a `root`, the state is in `GOLEM_STATE_DIR` as that is set at each use, or else is temporary. One that
   * `isInProject` is kept out of that project's repository and package.
   */
  constructor(root: string | undefined, extension: string, isInProject: boolean) {
    this.root = root;
    this.#name = extension || "extension";
    this.#isInProject = isInProject;
  }

  /** A path within one part of the state, such as `data`. The folders that lead to it are made. */
  pathIn(part: string, segments: string[]): string {
    const root = this.#knownRoot() ?? this.#makeTemporaryRoot();
    const base = join(root, folderNameOf(this.#name), part);
    const path = resolve(base, ...segments);
    const inner = relative(base, path);
    if (inner.split(sep)[0] === ".." || isAbsolute(inner)) {
      throw new Error(`${JSON.stringify(join(...segments))} is outside the ${part} folder. Give a path within it.`);
    }
    try {
      makePrivateFolder(inner ? dirname(path) : base);
      if (this.#isInProject && !existsSync(join(root, ".gitignore"))) writeFileSync(join(root, ".gitignore"), "*\n");
    } catch (error) {
      if (existsSync(base)) throw error;
      throw new SetupError(
        `cannot make ${base}: ${describeThrown(error)}. Point GOLEM_STATE_DIR at a writable folder.`,
      );
    }
    return path;
  }

  /** Where one part of the state is or would be. Nothing is made, so it is `undefined` for a temporary state not yet used. */
  placeOf(part: string): string | undefined {
    const root = this.#knownRoot();
    return root && join(root, folderNameOf(this.#name), part);
  }

  #knownRoot(): string | undefined {
    return this.root ?? givenStateRoot() ?? this.#temporary;
  }

  #makeTemporaryRoot(): string {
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
