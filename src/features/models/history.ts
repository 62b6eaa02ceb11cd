import { fileLinesOf, SHORTENED_NOTE, withLines } from "../../core/call/results/shorten.js";
import { readJson, shortenJson } from "../../core/call/results/shorten-json.js";
import { cutToFit } from "../../core/call/results/text.js";
import { jsonBytes } from "../../core/protocol/json.js";
import type { Message, MessageToolCall } from "../../core/protocol/wire.js";
import { counted } from "../../core/util/text.js";

const LEFT_OUT =
  "[The earlier part of this conversation was left out to save room. If you need something from it, say so, and do not guess.]";
/** What is left of a result that has been shortened. */
const SHORT_RESULT_BYTES = 400;
const LONG_ARGUMENTS = 2000;
const LONGEST_NOTE = 2000;
/** A cut leaves this share of the room in use, so that many requests pass before the next one spoils the prompt cache. */
const AFTER_CUT = 0.5;
/** No turn is left out if shortening the results brings the rest down to this share. */
const ENOUGH = 0.75;
/** The share of the room that a turn's results get, however long the message is that began it. */
const LEAST_FOR_RESULTS = 0.25;

/** The messages of a conversation after the system's, measured once, so that each fit takes one pass. */
export class History {
  readonly #messages: Message[];
  /** The size of the first so many messages, as they are and with their results and long arguments shortened. */
  readonly #whole = [0];
  readonly #short = [0];

  constructor(messages: Message[]) {
    this.#messages = messages;
    for (const [index, message] of messages.entries()) {
      const cut = shortened(message, SHORT_RESULT_BYTES);
      const whole = jsonBytes(message) + 1;
      this.#whole.push(between(this.#whole, 0, index) + whole);
      this.#short.push(between(this.#short, 0, index) + (cut === message ? whole : jsonBytes(cut) + 1));
    }
  }

  /**
   * The messages within so many bytes, as far as whole turns allow. It goes through the conversation from its start, and
   * cuts where a request would have been too large. So each request has the cuts of the one before, with nothing stored.
   */
  within(bytes: number): Message[] {
    const messages = this.#messages;
    const room = bytes - LEFT_OUT.length - "\\n\\n".length;
    const lastTurn = Math.max(
      messages.findLastIndex(({ role }) => role === "user"),
      0,
    );
    /** Messages before `first` are left out, and results before `firstWhole` are shortened. */
    let [first, firstWhole, turn, round] = [0, 0, 0, 0];
    const sizeUpTo = (end: number): number =>
      between(this.#short, first, firstWhole) + between(this.#whole, firstWhole, end);
    const turnRoom = Math.max(room, between(this.#whole, lastTurn, lastTurn + 1) + room * LEAST_FOR_RESULTS);

    for (const [index, { role }] of messages.entries()) {
      const end = index + 1;
      if (role === "user") turn = index;
      if (role !== "tool") round = index;
      // The results of an earlier turn count only once it is over, or one busy turn would push out all before it for good.
      const isRequest = role === "user" || (turn === lastTurn && messages[end]?.role !== "tool");
      if (!isRequest || sizeUpTo(end) <= room) continue;

      firstWhole = Math.max(firstWhole, turn);
      const spare = room - between(this.#whole, turn, end);
      const isOver = (share: number): boolean => between(this.#short, first, turn) > spare * share;
      if (isOver(ENOUGH)) while (first < turn && (isOver(AFTER_CUT) || messages[first]?.role !== "user")) first++;
      if (sizeUpTo(end) > turnRoom) while (firstWhole < round && sizeUpTo(end) > turnRoom * AFTER_CUT) firstWhole++;
    }

    const latest = messages.slice(round + 1);
    const resultBytes = shareOf(turnRoom - sizeUpTo(round + 1), latest);
    return messages.slice(first).map((message, offset) => {
      const index = first + offset;
      if (offset === 0 && first > 0) return { ...message, content: `${LEFT_OUT}\n\n${message.content}` };
      if (index < firstWhole) return shortened(message, SHORT_RESULT_BYTES);
      return index > round ? shortened(message, resultBytes) : message;
    });
  }

  /** Sentences about what a result of `within` lacks. Most requests lose nothing, so the reason is worded only for those that do. */
  lossesIn(fitted: Message[], reason: () => string): string[] {
    const first = this.#messages.length - fitted.length;
    const cut = fitted.filter(
      (message, offset) => message.role !== "user" && message !== this.#messages[first + offset],
    );
    if (first === 0 && cut.length === 0) return [];
    const why = reason();
    const start = JSON.stringify(this.#messages[first]?.content.split("\n", 1)[0]);
    return [
      ...(first > 0 ? [`It left out the first ${counted(first, "message")} ${why}, and began at: ${start}`] : []),
      ...(cut.length > 0
        ? [`It shortened the results or the arguments in ${counted(cut.length, "message")} ${why}.`]
        : []),
    ];
  }
}

function between(sums: number[], from: number, to: number): number {
  return (sums[to] ?? 0) - (sums[from] ?? 0);
}

function shortened(message: Message, bytes: number): Message {
  if (message.role === "tool") {
    const content = cutResult(message.content, bytes);
    return content === message.content ? message : { ...message, content };
  }
  if (!message.tool_calls?.some(isLong)) return message;
  return { ...message, tool_calls: message.tool_calls.map((call) => (isLong(call) ? withShortArguments(call) : call)) };
}

/** The lines that lead to its files stay, so that its pictures are still shown and the rest of it can be read. */
function cutResult(text: string, bytes: number): string {
  if (cutToFit(text, bytes) === text) return text;
  const lines = [...fileLinesOf(text), SHORTENED_NOTE.exec(text.slice(-LONGEST_NOTE))?.[0] ?? ""];
  const start = cutToFit(text, Math.max(bytes - jsonBytes(lines.join("")), SHORT_RESULT_BYTES / 4));
  const cut = withLines(start, lines);
  return cut.length < text.length ? cut : text;
}

/** Such as the content of a file that the model wrote. */
function isLong(call: MessageToolCall): boolean {
  return call.function.arguments?.length > LONG_ARGUMENTS;
}

function withShortArguments(call: MessageToolCall): MessageToolCall {
  const args = shortenJson(readJson(call.function.arguments) ?? {}, SHORT_RESULT_BYTES);
  return { ...call, function: { ...call.function, arguments: args } };
}

/** How long the text of each result may be, so that all fit. What a short one does not need goes to the others. */
function shareOf(room: number, results: Message[]): number {
  let left = room - results.reduce((sum, result) => sum + jsonBytes({ ...result, content: "" }), 0);
  const sizes = results.map(({ content }) => jsonBytes([content])).sort((a, b) => a - b);
  for (const [index, size] of sizes.entries()) {
    const share = Math.floor(left / (sizes.length - index));
    if (size > share) return Math.max(share, SHORT_RESULT_BYTES);
    left -= size;
  }
  return Infinity;
}
