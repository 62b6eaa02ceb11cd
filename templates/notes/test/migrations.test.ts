import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import Database from "better-sqlite3";
import { expect, onTestFinished, test } from "vitest";
import { MIGRATIONS } from "../src/migrations.js";
import { Notebook } from "../src/notebook.js";

/** A database file as another version left it. */
function databaseWith(sql: string): string {
  const folder = mkdtempSync(join(tmpdir(), "notes-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const file = join(folder, "notes.db");
  new Database(file).exec(sql).close();
  return file;
}

test("notes from before there was search are found", () => {
  const note = "INSERT INTO notes (topic, text) VALUES ('car', 'Tyres take 2.4 bar.')";
  const notebook = new Notebook(databaseWith(`${MIGRATIONS[0]}; ${note}; PRAGMA user_version = 1`));

  expect(notebook.search("tyre", 10)).toMatchObject([{ text: "Tyres take 2.4 bar." }]);
  notebook.close();
});

test("a database from a newer version is refused", () => {
  expect(() => new Notebook(databaseWith("PRAGMA user_version = 99"))).toThrow("written by a newer version");
});
