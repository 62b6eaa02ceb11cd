/** The model gives each of these words an axis of its own, so a test can work out every vector. */
export const WORDS = ["[PAD]", "[UNK]", "cat", "dog", "rates"];

/** The files of a real ONNX model, as a hub serves them. */
export const MODEL_FILES: Record<string, string | Buffer> = {
  "config.json": JSON.stringify({ model_type: "bert" }),
  "tokenizer_config.json": JSON.stringify({
    tokenizer_class: "BertTokenizer",
    pad_token: "[PAD]",
    model_max_length: 8,
  }),
  "tokenizer.json": JSON.stringify({
    added_tokens: [],
    normalizer: null,
    pre_tokenizer: { type: "BertPreTokenizer" },
    post_processor: null,
    decoder: null,
    model: {
      type: "WordPiece",
      unk_token: "[UNK]",
      continuing_subword_prefix: "##",
      vocab: Object.fromEntries(WORDS.map((word, id) => [word, id])),
    },
  }),
  "onnx/model.onnx": lookUpModel(),
};

/** One Gather node over an identity matrix. The numbers are the field numbers and types of onnx.proto. */
function lookUpModel(): Buffer {
  const [FLOAT, INT64] = [1, 7];
  const identity = Float32Array.from(WORDS.flatMap((row) => WORDS.map((column) => Number(row === column))));
  const size = field(1, WORDS.length);
  const table = field(5, [size, size, field(2, FLOAT), field(8, "table"), field(9, [Buffer.from(identity.buffer)])]);
  const node = field(1, [field(1, "table"), field(1, "input_ids"), field(2, "last_hidden_state"), field(4, "Gather")]);
  const tensor = (name: string, type: number): Buffer[] => [field(1, name), field(2, [field(1, [field(1, type)])])];
  const ends = [field(11, tensor("input_ids", INT64)), field(12, tensor("last_hidden_state", FLOAT))];
  return Buffer.concat([field(1, 8), field(7, [node, field(2, "tiny"), table, ...ends]), field(8, [field(2, 13)])]);
}

/** A Protocol Buffers field. */
function field(number: number, value: number | string | Buffer[]): Buffer {
  if (typeof value === "number") return Buffer.from([number << 3, ...varint(value)]);
  const bytes = typeof value === "string" ? Buffer.from(value) : Buffer.concat(value);
  return Buffer.from([(number << 3) | 2, ...varint(bytes.length), ...bytes]);
}

function varint(value: number): number[] {
  return value < 128 ? [value] : [(value & 127) | 128, ...varint(value >> 7)];
}
