import { readFileSync } from "node:fs";
import { DECLARATION, isFile, isFolder } from "../../core/environment/source-files.js";
import { stampOfFile } from "../../core/util/hash.js";
import { type Mention, mentionsOfFiles } from "../compile/file-mentions.js";

interface Use {
  stamp: string | undefined;
  /** The script calls something that may write a file. */
  writes: boolean;
  named: { path: string; isOnlyRead: boolean }[];
}

const WRITES =
  /\b(?:writeFile|appendFile|createWriteStream|rename|copyFile|open|writeJson|outputFile)(?:Sync)?(?:\(| as |:)|Database|JSONFile/;
/** A library may write these, where no call in the code shows it. */
const USUALLY_WRITTEN = /\.(log|db|sqlite3?|jsonl|ndjson)$/;
/** Ends where the path begins, which may be inside `join(` or `fileURLToPath(`. */
const READS = /\b(?:readFile|readFileSync|createReadStream)\(\s*(?:[\w.]+\(\s*)*$/;
const ASSIGNS = /(\bexport\s+)?\bconst\s+(\w+)\s*=\s*(?:[\w.]+\(\s*)*$/;
const CONTEXT = 120;

/**
 * Finds the files that code names in order to read them, such as a prompt. One that it may write is left out, or each
 * call that saved something would restart the extension.
 */
export class ReadFiles {
  #uses = new Map<string, Use>();

  namedBy(scripts: string[]): Set<string> {
    this.#uses = new Map(scripts.flatMap((script) => (isFile(script) ? [[script, this.#useOf(script)]] : [])));
    const uses = [...this.#uses].flatMap(([script, use]) => (DECLARATION.test(script) ? [] : [use]));
    const named = uses.flatMap((use) => use.named);
    const writes = uses.some((use) => use.writes);
    const written = named.filter(({ path, isOnlyRead }) => !isOnlyRead && (writes || USUALLY_WRITTEN.test(path)));
    const paths = named.map(({ path }) => path);
    return new Set(paths.filter((path) => !isFolder(path) && !written.some((other) => other.path === path)));
  }

  #useOf(script: string): Use {
    const stamp = stampOfFile(script);
    const known = this.#uses.get(script);
    if (known && known.stamp === stamp) return known;
    let text = "";
    try {
      text = readFileSync(script, "utf8");
    } catch {
      // The compiler reports a source that cannot be read.
    }
    const named = mentionsOfFiles(script, text).map((mention) => ({
      ...mention,
      isOnlyRead: isOnlyRead(mention, text),
    }));
    return { stamp, writes: WRITES.test(text), named };
  }
}

function isOnlyRead({ index }: Mention, text: string): boolean {
  const before = (end: number): string => text.slice(Math.max(end - CONTEXT, 0), end);
  if (READS.test(before(index))) return true;
  const [, exported, variable] = ASSIGNS.exec(before(index)) ?? [];
  if (exported || !variable) return false;
  const uses = [...text.matchAll(new RegExp(`(?<![\\w./"'-]|const\\s+)${variable}\\b`, "g"))];
  return uses.every((use) => READS.test(before(use.index)));
}
