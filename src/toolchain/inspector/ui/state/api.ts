import { computed, signal } from "@preact/signals";
import { useEffect, useRef, useState } from "preact/hooks";

const token = new URLSearchParams(location.search).get("token") ?? "";

/** A server that is `silent` may be suspended. One that was `replaced` runs again, with another token. */
export const connection = signal<"connecting" | "open" | "silent" | "stopped" | "replaced">("connecting");
export const isLost = computed(() => connection.value !== "connecting" && connection.value !== "open");

const NO_ANSWER = "golem dev does not answer. Is it still running?";

export class ApiError extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message.replace(/^\p{Ll}(?=\p{Ll}* )/u, (letter) => letter.toUpperCase()));
    this.status = status;
  }
}

export function addressOf(...path: (string | number)[]): string {
  return `api/${path.map(encodeURIComponent).join("/")}?${new URLSearchParams({ token })}`;
}

export function get<Value>(path: string[]): Promise<Value> {
  return request(addressOf(...path));
}

export function post<Value>(path: string[], body: object = {}): Promise<Value> {
  const headers = { "content-type": "application/json" };
  return request(addressOf(...path), { method: "POST", headers, body: JSON.stringify(body) });
}

async function request<Value>(address: string, options?: RequestInit): Promise<Value> {
  // A suspended server would carry the request out whenever it wakes.
  const response = isLost.value ? undefined : await fetch(address, options).catch(() => undefined);
  if (!response) throw new ApiError(0, NO_ANSWER);
  if (!response.ok) throw new ApiError(response.status, await response.text());
  return response.json();
}

interface Fetched<Value> {
  value?: Value;
  error?: string;
}

const remembered = new Map<string, unknown>();

/**
 * Fetches again when `revision` changes, one request at a time, and keeps the earlier value meanwhile and after a
 * failure. With `remembers`, it has that value even after a change of screen.
 */
export function useFetched<Value>(path: string[], given: unknown, { remembers = false } = {}): Fetched<Value> {
  const address = addressOf(...path);
  const revision = isLost.value ? undefined : given;
  const [fetched, setFetched] = useState<Fetched<Value> & { address?: string; revision?: unknown }>({});
  const isBusy = useRef(false);
  useEffect(() => {
    if (isBusy.current || (fetched.address === address && fetched.revision === revision)) return;
    isBusy.current = true;
    const earlier = (fetched.address === address ? fetched.value : remembered.get(address)) as Value | undefined;
    void request<Value>(address)
      .then(
        (value) => ({ value }),
        ({ message }: Error) => ({ value: earlier, error: earlier && isLost.value ? undefined : message }),
      )
      .then((result) => {
        isBusy.current = false;
        if (remembers) remembered.set(address, result.value);
        setFetched({ ...result, address, revision });
      });
  }, [address, revision, fetched, remembers]);
  return fetched.address === address ? fetched : {};
}

/** Runs what a button does, and keeps its failure for the page to show. */
export function useAction(): [error: string | undefined, act: (work: () => Promise<unknown>) => void] {
  const [error, setError] = useState<string>();
  const isBusy = useRef(false);
  function act(work: () => Promise<unknown>): void {
    if (isBusy.current) return;
    isBusy.current = true;
    setError(undefined);
    void work()
      .catch(({ message }: Error) => setError(message))
      .finally(() => {
        isBusy.current = false;
      });
  }
  return [error, act];
}
