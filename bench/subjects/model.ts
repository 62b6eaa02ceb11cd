export const DIMENSIONS = 1536;
const DISTINCT_VECTORS = 64;

const vectors: number[][] = [];

/** Made once, so that a call's time goes to carrying the numbers. They have nine decimals, as a model API's do. */
function vectorOf(text: string): number[] {
  const row = Number(text) % DISTINCT_VECTORS;
  vectors[row] ??= Array.from(
    { length: DIMENSIONS },
    (_, column) => ((((row * DIMENSIONS + column) * 7_654_321) % 200_000_001) - 100_000_000) / 1e9,
  );
  return vectors[row];
}

/** A provider that does next to nothing. */
export class Model {
  chat(_model: string, messages: { content: string }[]) {
    const characters = messages.reduce((sum, { content }) => sum + content.length, 0);
    return { role: "assistant", content: `${messages.length} messages, ${characters} characters` };
  }

  embed(_model: string, texts: string[]) {
    return texts.map(vectorOf);
  }
}
