export type Awaitable<Value> = Value | Promise<Value>;

/**
 * As `then`, but goes on at once with a value that is no promise. On Node 20, tracking which call is running makes each
 * promise cost about a fiftieth of a whole call.
 */
export function andThen<Value, Result>(
  value: Awaitable<Value>,
  next: (value: Value) => Awaitable<Result>,
): Awaitable<Result> {
  return isThenable(value) ? Promise.resolve(value).then(next) : next(value);
}

export function isThenable<Value>(value: Awaitable<Value>): value is Promise<Value> {
  return typeof (value as Partial<PromiseLike<Value>> | undefined)?.then === "function";
}
