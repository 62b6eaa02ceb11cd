import { dirname, join } from "node:path";

export interface Mention {
  path: string;
  /** Where the source mentions the path. */
  index: number;
}

const NAMES_A_FILE =
  /new URL\(\s*["'`]([^"'`$]+)["'`]\s*,\s*import\.meta\.url|(?:import\.meta\.dirname|__dirname)((?:\s*,\s*["'][^"']+["'])+)\s*\)/g;

/** The paths that a source is sure to name, as in `new URL("./data.json", import.meta.url)`. */
export function mentionsOfFiles(file: string, text: string): Mention[] {
  return [...text.matchAll(NAMES_A_FILE)].map(({ 1: url, 2: parts = "", index }) => ({
    path: join(dirname(file), ...(url ? [url] : parts.split(/["']/).filter((_, place) => place % 2 === 1))),
    index,
  }));
}
