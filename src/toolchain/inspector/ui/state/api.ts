import { useEffect, useRef, useState } from "preact/hooks";

const token = new URLSearchParams(location.search).get("token") ?? "";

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
  const response = await fetch(address, options).catch(() => {
    throw new ApiError(0, "golem dev does not answer. Is it still running?");
  });
  if (!response.ok) throw new ApiError(response.status, await response.text());
  return response.json();
}

interface Fetched<Value> {
  value?: Value;
  error?: string;
}

/** Fetches again when `revision` changes, one request at a time, and keeps the earlier value meanwhile. */
export function useFetched<Value>(path: string[], revision: unknown): Fetched<Value> {
  const address = addressOf(...path);
  const [fetched, setFetched] = useState<Fetched<Value> & { address?: string; revision?: unknown }>({});
  const isBusy = useRef(false);
  useEffect(() => {
    if (isBusy.current || (fetched.address === address && fetched.revision === revision)) return;
    isBusy.current = true;
    void request<Value>(address)
      .then(
        (value) => ({ value }),
        ({ message }: Error) => ({ value: fetched.address === address ? fetched.value : undefined, error: message }),
      )
      .then((result) => {
        isBusy.current = false;
        setFetched({ ...result, address, revision });
      });
  }, [address, revision, fetched]);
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
