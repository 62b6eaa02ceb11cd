const KEPT_LENGTH = 16_000_000;

/** The lines that were printed. Of a flood, only the end is kept. */
export class RecentOutput {
  #older: string[] = [];
  #newer: string[] = [];
  #newerLength = 0;
  #isCut = false;

  add(line: string): void {
    this.#newer.push(line);
    this.#newerLength += line.length + 1;
    if (this.#newerLength < KEPT_LENGTH) return;
    this.#isCut = this.#older.length > 0;
    this.#older = this.#newer;
    this.#newer = [];
    this.#newerLength = 0;
  }

  toString(): string {
    return (this.#isCut ? ["[earlier output was dropped]"] : []).concat(this.#older, this.#newer).join("\n");
  }
}
