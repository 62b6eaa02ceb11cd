import type { Message } from "grammy/types";

/** What a message says, with the addresses of its links, and a place or a contact in words. */
export function textOf(message: Message): string {
  const { text = message.caption ?? "", entities = message.caption_entities ?? [], rich_message } = message;
  const { location, venue, contact } = message;
  if (location) {
    const place = venue ? ` ${JSON.stringify(`${venue.title}, ${venue.address}`)}` : "";
    return `[Location: latitude ${location.latitude}, longitude ${location.longitude}]${place}`;
  }
  if (contact) {
    const name = [contact.first_name, contact.last_name].join(" ").trim();
    return `[Contact] ${JSON.stringify({ name, phone: contact.phone_number })}`;
  }
  if (rich_message) return wordsIn(rich_message).trim();
  // Offsets count UTF-16 units, as strings do, and the last link goes first so that the others' stay right.
  return entities
    .flatMap((entity) => (entity.type === "text_link" ? entity : []))
    .sort((a, b) => b.offset - a.offset)
    .reduce(
      (linked, { offset, length, url }) =>
        `${linked.slice(0, offset)}[${linked.slice(offset, offset + length)}](${url})${linked.slice(offset + length)}`,
      text,
    );
}

/** A rich message is a tree of some fifty kinds of node, which keep their words under a few names. */
function wordsIn(node: unknown, gap = ""): string {
  if (typeof node === "string") return node;
  if (Array.isArray(node)) return node.map((part) => wordsIn(part, gap && " | ")).join(gap);
  if (typeof node !== "object" || node === null) return "";
  const { text, url, summary, caption, blocks, items, cells } = node as Record<string, unknown>;
  const inline = typeof url === "string" ? `[${wordsIn(text)}](${url})` : wordsIn(text);
  const parts = [inline, wordsIn(summary), wordsIn(blocks ?? items ?? cells, "\n"), wordsIn(caption)];
  return parts.filter(Boolean).join("\n");
}
