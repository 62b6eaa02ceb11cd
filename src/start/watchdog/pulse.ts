/** How often the main thread gives a pulse, and the watchdog looks for one. */
export const PULSE_MS = 500;

/** An event on `process`, by which the watchdog has the main thread end itself. */
export const HUNG = "golem-agent-sdk:hung";

/** A call, with its time limit in milliseconds. */
export interface Timed {
  id: number;
  timeLimit: number;
}

const [BEATS, OWN_ID, OWN_LIMIT, ROOT_ID, ROOT_LIMIT, LABEL_LENGTH, FIELDS] = [0, 1, 2, 3, 4, 5, 6];
const LABEL_START = FIELDS * Float64Array.BYTES_PER_ELEMENT;
const LABEL_BYTES = 512;

/** Memory in which the main thread shows that it lives and what it runs. A thread that is blocked can send no message. */
export class Pulse {
  readonly memory: SharedArrayBuffer;
  readonly #fields: Float64Array;
  readonly #labelBytes: Buffer;
  #label = "";
  #labelLength = 0;

  constructor(memory = new SharedArrayBuffer(LABEL_START + LABEL_BYTES)) {
    this.memory = memory;
    this.#fields = new Float64Array(memory, 0, FIELDS);
    this.#labelBytes = Buffer.from(memory, LABEL_START);
  }

  beat(): void {
    this.#fields[BEATS] = this.beats + 1;
  }

  /** `own` is the call that is running, and `root` the one from outside that led to it. */
  show(label: string | undefined, own: Timed | undefined, root: Timed | undefined): void {
    if (label !== undefined && label !== this.#label) {
      this.#label = label;
      this.#labelLength = this.#labelBytes.write(label);
    }
    const fields = this.#fields;
    fields[LABEL_LENGTH] = label === undefined ? 0 : this.#labelLength;
    fields[OWN_ID] = own?.id ?? 0;
    fields[OWN_LIMIT] = own?.timeLimit ?? 0;
    fields[ROOT_ID] = root?.id ?? 0;
    fields[ROOT_LIMIT] = root?.timeLimit ?? 0;
  }

  get beats(): number {
    return this.#fields[BEATS] as number;
  }

  /** An id of 0 stands for code outside any call. */
  read(): { label: string; own: Timed; root: Timed } {
    const field = (index: number): number => this.#fields[index] as number;
    return {
      label: this.#labelBytes.toString("utf8", 0, field(LABEL_LENGTH)),
      own: { id: field(OWN_ID), timeLimit: field(OWN_LIMIT) },
      root: { id: field(ROOT_ID), timeLimit: field(ROOT_LIMIT) },
    };
  }
}
