import { statSync } from "node:fs";
import { readText } from "../../core/environment/package-json.js";
import { hashOfFile, stampOfFile } from "../../core/util/hash.js";

interface State {
  stamp: string | undefined;
  hash: string | null;
  text?: string;
  /** The file changed so near to when it was read that a further change could leave its stamp as it is. */
  isDoubtful?: boolean;
}

export interface Change {
  file: string;
  /** The file was there before, and still is. */
  isEdit: boolean;
}

/** How far behind the clock a file's time may be. Some file systems keep whole seconds, and FAT only even ones. */
const TICK_MS = { fine: 20, coarse: 2000 };

/** The files that compilations have looked at, as they were then. */
export class FileStates {
  readonly #states = new Map<string, State>();
  /** The files that the compilation under way has read from disk. */
  readonly #justRead = new Set<string>();

  get paths(): string[] {
    return [...this.#states.keys()];
  }

  /** The hash is `null` for a file that is not there. */
  of(file: string): Readonly<State> {
    return this.#states.get(file) ?? this.#read(file);
  }

  textOf(file: string): string {
    const state: State = this.of(file);
    state.text ??= readText(file) ?? "";
    return state.text;
  }

  /** Looks at every file again. */
  takeChanges(): Change[] {
    return [...this.#states].flatMap(([file, before]) => {
      if (!before.isDoubtful && stampOfFile(file) === before.stamp) return [];
      const { hash } = this.#read(file);
      return before.isDoubtful || hash !== before.hash ? [{ file, isEdit: hash !== null && before.hash !== null }] : [];
    });
  }

  /** Ends a compilation. Gives the files that were saved while it ran. */
  settle(startedAt: number): string[] {
    const saved = [...this.#justRead].filter((file) => {
      const changedAt = statSync(file, { throwIfNoEntry: false })?.ctimeMs ?? 0;
      if (changedAt > Date.now() + 1) return false;
      const tick = changedAt % 1000 === 0 ? TICK_MS.coarse : TICK_MS.fine;
      (this.#states.get(file) as State).isDoubtful = changedAt > startedAt - tick;
      return changedAt > startedAt;
    });
    this.#justRead.clear();
    return saved;
  }

  #read(file: string): State {
    const state = { stamp: stampOfFile(file), hash: hashOfFile(file) };
    this.#states.set(file, state);
    if (state.hash !== null) this.#justRead.add(file);
    return state;
  }
}
