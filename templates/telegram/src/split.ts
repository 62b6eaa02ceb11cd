/** The most that Telegram takes in one message. */
const LIMIT = 4096;

/** Pieces that each fit in a message. Telegram refuses a blank one, so there is none. */
export function splitMessage(text: string): string[] {
  const pieces: string[] = [];
  for (let rest = text; rest; ) {
    const end = endOfPiece(rest);
    pieces.push(rest.slice(0, end));
    rest = rest.slice(end);
  }
  return pieces.filter((piece) => piece.trim());
}

function endOfPiece(text: string): number {
  if (text.length <= LIMIT) return text.length;
  for (const gap of ["\n\n", "\n", " "]) {
    const start = text.lastIndexOf(gap, LIMIT - gap.length);
    if (start >= LIMIT / 2) return start + gap.length;
  }
  // One character that is longer than a message, which only a pile of accents can be, has to be cut.
  return new Intl.Segmenter().segment(text.slice(0, LIMIT + 2)).containing(LIMIT)?.index || LIMIT;
}
