/** Text as one word for `sh`, in which nothing is expanded. */
export function quoted(text: string): string {
  return `'${text.replaceAll("'", "'\\''")}'`;
}

/** The same, with no quotes where none are needed, for a command that a person will read. */
export function shellWord(text: string): string {
  return /^[\w@%+=:,./-]+$/.test(text) ? text : quoted(text);
}

/** The text that `quoted` was given. */
export function unquoted(word: string): string {
  return word.slice(1, -1).replaceAll("'\\''", "'");
}
