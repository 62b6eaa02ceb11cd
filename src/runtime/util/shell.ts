/** Text as one word for `sh`, in which nothing is expanded. */
export function quoted(text: string): string {
  return `'${text.replaceAll("'", "'\\''")}'`;
}

/** The text that `quoted` was given. */
export function unquoted(word: string): string {
  return word.slice(1, -1).replaceAll("'\\''", "'");
}
