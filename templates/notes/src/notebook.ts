import Database from "better-sqlite3";
import { migrate } from "./migrations.js";

export interface Note {
  id: number;
  topic: string;
  text: string;
  saved: string;
}

/** These scripts put no spaces between words, so the index has a whole sentence as one word. */
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]/u;

/** Notes in an SQLite file. Each change is committed before its method returns. */
export class Notebook {
  readonly #db: Database.Database;

  constructor(file: string) {
    this.#db = new Database(file);
    this.#db.pragma("journal_mode = WAL");
    // The default for WAL survives a kill, but may lose the last notes to a power cut.
    this.#db.pragma("synchronous = FULL");
    migrate(this.#db);
  }

  add(topic: string, text: string): number {
    return Number(this.#db.prepare("INSERT INTO notes (topic, text) VALUES (?, ?)").run(topic, text).lastInsertRowid);
  }

  /** The notes that have any of the words, best first. With no words, the newest notes. */
  search(query: string, limit: number): Note[] {
    const words = query.match(/[\p{L}\p{M}\p{N}]+/gu);
    if (!words) return this.#db.prepare<[number], Note>("SELECT * FROM notes ORDER BY id DESC LIMIT ?").all(limit);
    // In quotes, a word such as NOT or NEAR is no operator.
    const anyWord = words.map((word) => `"${word}"`).join(" OR ");
    const byWord = this.#db
      .prepare<[string, number], Note>(
        "SELECT notes.* FROM words JOIN notes ON notes.id = words.rowid WHERE words MATCH ? ORDER BY rank LIMIT ?",
      )
      .all(anyWord, limit);
    const holding = this.#db.prepare<[string, number], Note>(
      "SELECT * FROM notes WHERE instr(topic || ' ' || text, ?) ORDER BY id DESC LIMIT ?",
    );
    const byPart = words.filter((word) => UNSPACED.test(word)).flatMap((word) => holding.all(word, limit));
    return [...new Map([...byWord, ...byPart].map((note) => [note.id, note])).values()].slice(0, limit);
  }

  /** Whether there was such a note. */
  delete(id: number): boolean {
    return this.#db.prepare("DELETE FROM notes WHERE id = ?").run(id).changes > 0;
  }

  topics(limit: number): string[] {
    return this.#db
      .prepare<[number], string>("SELECT DISTINCT topic FROM notes ORDER BY topic LIMIT ?")
      .pluck()
      .all(limit);
  }

  close(): void {
    this.#db.close();
  }
}
