/** Runs tasks in order under one key, and side by side under different keys. */
export class Queues {
  readonly #lastTasks = new Map<string, Promise<void>>();
  readonly #onError: (error: Error) => void;

  constructor(onError: (error: Error) => void) {
    this.#onError = onError;
  }

  add(key: string, task: () => Promise<void>): void {
    const done: Promise<void> = Promise.resolve(this.#lastTasks.get(key))
      .then(task)
      .catch(this.#onError)
      .finally(() => this.#lastTasks.get(key) === done && this.#lastTasks.delete(key));
    this.#lastTasks.set(key, done);
  }

  async drain(): Promise<void> {
    await Promise.all(this.#lastTasks.values());
  }
}
