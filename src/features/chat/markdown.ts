/** Text that Markdown shows as it is. */
export function escapeMarkdown(text: string): string {
  return text.replace(/[\\`*_~[\]<>|]/g, "\\$&");
}

/** Markdown with no markup left in it, not even a list or a heading. */
export function asPlainText(markdown: string): string {
  return escapeMarkdown(markdown)
    .replace(/^([ \t]*)([-+#=])/gm, "$1\\$2")
    .replace(/^([ \t]*\d+)([.)]\s)/gm, "$1\\$2");
}
