import type { Database } from "better-sqlite3";
import { log } from "golem-agent-sdk";

// Users' databases have run these, so change the schema by adding a step at the end.
export const MIGRATIONS = [
  `CREATE TABLE notes (
     id INTEGER PRIMARY KEY AUTOINCREMENT,
     topic TEXT NOT NULL,
     text TEXT NOT NULL,
     saved TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ'))
   );
   CREATE INDEX notes_by_topic ON notes (topic);`,

  `CREATE VIRTUAL TABLE words USING fts5(
     topic, text, content = notes, content_rowid = id, tokenize = 'porter unicode61 remove_diacritics 2'
   );
   CREATE TRIGGER index_note AFTER INSERT ON notes BEGIN
     INSERT INTO words (rowid, topic, text) VALUES (new.id, new.topic, new.text);
   END;
   CREATE TRIGGER unindex_note AFTER DELETE ON notes BEGIN
     INSERT INTO words (words, rowid, topic, text) VALUES ('delete', old.id, old.topic, old.text);
   END;
   INSERT INTO words (words) VALUES ('rebuild');`,
];

/** Runs the steps that a database lacks. They are one transaction, so a kill halfway leaves it as it was. */
export function migrate(db: Database): void {
  const upgrade = db.transaction(() => {
    const version = db.pragma("user_version", { simple: true }) as number;
    if (version > MIGRATIONS.length) {
      throw new Error(`${db.name} was written by a newer version of this extension. Install that version again.`);
    }
    if (version === MIGRATIONS.length) return;
    for (const step of MIGRATIONS.slice(version)) db.exec(step);
    db.pragma(`user_version = ${MIGRATIONS.length}`);
    log.info("migrated the database", { from: version, to: MIGRATIONS.length });
  });
  // Takes the write lock before the version is read, in case two processes start at once.
  upgrade.immediate();
}
