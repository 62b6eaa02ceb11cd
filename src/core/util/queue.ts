/** Runs tasks one at a time, in the order given. A task that fails does not stop the ones after it. */
export class Queue {
  #last: Promise<unknown> = Promise.resolve();

  run<Value>(task: () => Value | Promise<Value>): Promise<Value> {
    const result = this.#last.then(task);
    this.#last = result.catch(() => {});
    return result;
  }

  /** Resolves when the tasks given so far have ended. */
  async idle(): Promise<void> {
    await this.#last;
  }
}
