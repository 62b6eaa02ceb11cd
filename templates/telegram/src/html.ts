import { Marked, type MarkedToken, type Token } from "marked";

// A line such as `[db]: down` would be taken for the definition of a link, and not be shown.
const parser = new Marked({ tokenizer: { def: () => undefined } });

/** Markdown as the few HTML tags that Telegram knows. HTML in the Markdown stays text. */
export function toHtml(markdown: string): string {
  return blocks(parser.lexer(markdown), "\n\n");
}

function blocks(tokens: Token[], gap: string): string {
  return tokens.map(render).filter(Boolean).join(gap);
}

function spans(tokens: Token[]): string {
  return tokens.map(render).join("");
}

function render(given: Token): string {
  const token = given as MarkedToken;
  switch (token.type) {
    case "space":
      return "";
    case "paragraph":
      return spans(token.tokens);
    case "heading":
    case "strong":
      return `<b>${spans(token.tokens)}</b>`;
    case "em":
      return `<i>${spans(token.tokens)}</i>`;
    case "del":
      return `<s>${spans(token.tokens)}</s>`;
    case "codespan":
      return `<code>${escapeHtml(token.text)}</code>`;
    case "code": {
      const language = /^[\w+-]+/.exec(token.lang ?? "")?.[0];
      const code = escapeHtml(token.text);
      return `<pre>${language ? `<code class="language-${language}">${code}</code>` : code}</pre>`;
    }
    case "table":
      return `<pre>${escapeHtml(token.raw.trim())}</pre>`;
    case "blockquote":
      // Telegram takes no quotation within another.
      return `<blockquote>${blocks(token.tokens, "\n").replace(/<\/?blockquote>/g, "")}</blockquote>`;
    case "list":
      return token.items
        .map((item, index) => {
          const marker = token.ordered ? `${Number(token.start) + index}.` : "•";
          const lines = blocks(item.tokens, "\n").replace(/^(\[[ x]\] )\n/i, "$1");
          return `${marker} ${lines.includes("<pre>") ? lines : lines.replaceAll("\n", "\n   ")}`;
        })
        .join("\n");
    case "link":
    case "image":
      // A `tg:` link could mention somebody.
      if (!/^(https?|mailto):/i.test(token.href)) return escapeHtml(token.raw);
      return `<a href="${escapeHtml(token.href)}">${spans(token.tokens) || escapeHtml(token.href)}</a>`;
    case "br":
      return "\n";
    case "escape":
      return escapeHtml(token.text);
    case "text":
      return token.tokens ? spans(token.tokens) : escapeHtml(token.raw);
    default:
      return escapeHtml(token.raw.replace(/\n+$/, ""));
  }
}

function escapeHtml(text: string): string {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;").replaceAll('"', "&quot;");
}
