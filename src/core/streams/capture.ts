import { Writable } from "node:stream";

/** Takes any amount of output at once, and keeps the start of it. */
export class Capture extends Writable {
  readonly #limit: number;
  readonly #kept: Buffer[] = [];
  #bytes = 0;

  constructor(limit: number) {
    super();
    this.#limit = limit;
    // Whoever reads the capture finds a failure in `errored`.
    this.on("error", () => {});
  }

  override _write(chunk: Buffer, _encoding: string, done: () => void): void {
    if (this.#bytes < this.#limit) this.#kept.push(Buffer.from(chunk.subarray(0, this.#limit - this.#bytes)));
    this.#bytes += chunk.length;
    done();
  }

  get fullBytesIfCut(): number | undefined {
    return this.#bytes > this.#limit ? this.#bytes : undefined;
  }

  keptText(): string {
    // In stream mode the decoder holds back a character that the limit cut in two.
    return new TextDecoder().decode(Buffer.concat(this.#kept), { stream: this.#bytes > this.#limit });
  }
}
