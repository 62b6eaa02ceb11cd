import { Marked, type MarkedToken, type Token } from "marked";

// A line such as `[db]: down` would be taken for the definition of a link, and not be shown.
const parser = new Marked({ tokenizer: { def: () => undefined } });

const MARKS = { heading: "*", strong: "*", em: "_", del: "~" };

/** Markdown as Slack's own markup. Every mention there is written in `<>`, which is escaped, so a reply pings nobody. */
export function toMrkdwn(markdown: string): string {
  return joined(parser.lexer(markdown), "\n\n");
}

/** What somebody typed, without the brackets that Slack puts round a link, and without its escapes. */
export function fromMrkdwn(text: string): string {
  return text
    .replace(/<((?:https?|mailto):[^|>]*)(?:\|([^>]*))?>/g, (_, url: string, label = url) =>
      url.endsWith(label) ? label : `[${label}](${url})`,
    )
    .replaceAll("&lt;", "<")
    .replaceAll("&gt;", ">")
    .replaceAll("&amp;", "&");
}

function escapeText(text: string): string {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

/** `open` has the marks of the spans that the tokens are in. */
function joined(tokens: Token[], gap = "", open = ""): string {
  return (tokens as MarkedToken[])
    .map((token) => convert(token, open))
    .filter(Boolean)
    .join(gap);
}

function convert(token: MarkedToken, open: string): string {
  switch (token.type) {
    case "heading":
    case "strong":
    case "em":
    case "del": {
      // Slack shows a mark that is doubled, as that of bold words in a heading would be.
      const mark = MARKS[token.type];
      return open.includes(mark) ? joined(token.tokens, "", open) : mark + joined(token.tokens, "", open + mark) + mark;
    }
    case "paragraph":
    case "text":
      return token.tokens ? joined(token.tokens, "", open) : escapeText(token.raw);
    case "escape":
      return escapeText(token.text);
    case "code":
      return codeBlock(token.text);
    case "table":
      return codeBlock(token.raw.trim());
    case "blockquote":
      return joined(token.tokens, "\n").replace(/^/gm, "> ");
    case "list":
      return token.items
        .map(({ tokens }, index) => {
          const body = joined(tokens, "\n").replace(/^(\[[ x]\] )\n/i, "$1");
          const indented = body.includes("```") ? body : body.replaceAll("\n", "\n    ");
          return `${token.ordered ? `${Number(token.start) + index}.` : "•"} ${indented}`;
        })
        .join("\n");
    case "link":
    case "image": {
      // Any other target, such as `!channel`, would be a mention.
      if (!/^(https?|mailto):/i.test(token.href)) return escapeText(token.raw);
      const url = escapeText(token.href).replaceAll("|", "%7C");
      // A label takes no marks.
      const label = joined(token.tokens, "", Object.values(MARKS).join(""));
      return label && token.text !== token.href ? `<${url}|${label}>` : `<${url}>`;
    }
    case "br":
      return "\n";
    default:
      return escapeText(token.raw.replace(/\n+$/, ""));
  }
}

function codeBlock(code: string): string {
  return `\`\`\`\n${escapeText(code)}\n\`\`\``;
}
