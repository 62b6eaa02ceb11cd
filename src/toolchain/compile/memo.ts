/** Results that outlive one compilation. It keeps only the latest under each name, so it grows with the files alone. */
export class Memo {
  readonly #kept = new Map<string, { inputs: unknown[]; value: unknown }>();

  /** Calls `make` unless each of the inputs is the same as last time. */
  get<Value>(name: string, inputs: unknown[], make: () => Value): Value {
    const kept = this.#kept.get(name);
    if (kept && inputs.every((input, index) => input === kept.inputs[index])) return kept.value as Value;
    const value = make();
    this.#kept.set(name, { inputs, value });
    return value;
  }

  forget(name: string): void {
    this.#kept.delete(name);
  }
}
