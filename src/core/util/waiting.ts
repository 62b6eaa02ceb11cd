import { setTimeout as sleep } from "node:timers/promises";
import { setTimeLimit } from "./time-limit.js";

export type Awaitable<Value> = Value | Promise<Value>;

/** Whether the promise settled, either way, within the time. */
export function settlesWithin(promise: Promise<unknown>, milliseconds: number): Promise<boolean> {
  return new Promise((resolve) => {
    const timer = setTimeLimit(() => resolve(false), milliseconds);
    const settled = (): void => {
      clearTimeout(timer);
      resolve(true);
    };
    promise.then(settled, settled);
  });
}

/** Waits for a time, or until the signal aborts. */
export function pause(milliseconds: number, signal: AbortSignal): Promise<void> {
  return sleep(Math.max(milliseconds, 0), undefined, { signal }).catch(() => {});
}

/** As `AbortSignal.timeout`, whose own reason does not say how long the wait was. */
export function abortAfter(milliseconds: number): AbortSignal {
  const late = new AbortController();
  setTimeout(() => late.abort(new Error(`no answer within ${seconds(milliseconds)}`)), milliseconds).unref();
  return late.signal;
}

export interface Deferred<Value> {
  promise: Promise<Value>;
  resolve(value: Awaitable<Value>): void;
  reject(reason: unknown): void;
}

/** A promise settled from outside. Nobody has to wait for it: its rejection is never an unhandled one. */
export function deferred<Value = void>(): Deferred<Value> {
  const result = {} as Deferred<Value>;
  result.promise = new Promise<Value>((resolve, reject) => Object.assign(result, { resolve, reject }));
  result.promise.catch(() => {});
  return result;
}

export function seconds(milliseconds: number): string {
  return `${milliseconds / 1000} s`;
}
