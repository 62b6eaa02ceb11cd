import { EventSourceParserStream } from "eventsource-parser/stream";
import { expect, onTestFinished } from "vitest";
import { dev, eventually } from "./running.js";

/** `golem dev --ui` with no terminal, and the requests that its page makes. */
export async function inspector(cwd, args = [], options = {}) {
  const running = await dev(cwd, ["--ui", ...args], { until: /Model: |No language model/, ...options });
  await running.shows(/^Inspector: /m);
  return { ...running, ...pageAt(/^Inspector: (\S+)$/m.exec(running.printed())[1]) };
}

export function pageAt(url) {
  const address = new URL(url);
  const at = (path) => new URL(path + address.search, address);
  const post = async (path, body = {}) => {
    const response = await fetch(at(`api/${path}`), { method: "POST", body: JSON.stringify(body) });
    return response.ok ? response.json() : { status: response.status, error: await response.text() };
  };
  const get = async (path) => (await fetch(at(`api/${path}`))).json();
  return { address, at, post, get, follow: () => follow(at("api/feed")) };
}

/** Keeps what a page would know. `text` is all that it was sent. */
async function follow(url) {
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  const { body } = await fetch(url, { signal: stop.signal });
  const steps = new Map();
  const feed = {
    steps,
    text: "",
    session: undefined,
    isPartial: false,
    /** Waits for the newest step that has these fields. */
    step: (fields) =>
      eventually(() => {
        const found = [...steps.values()].findLast((step) =>
          Object.entries(fields).every(([key, value]) => step[key] === value),
        );
        expect(found, JSON.stringify(fields)).toBeDefined();
        return found;
      }),
    under: ({ id }) => [...steps.values()].filter(({ parent }) => parent === id),
  };
  const apply = ({ data }) => {
    const update = JSON.parse(data);
    feed.text += data;
    feed.session = update.session ?? feed.session;
    feed.isPartial = update.isPartial;
    for (const step of update.steps) steps.set(step.id, step);
    for (const id of update.forgotten) steps.delete(id);
  };
  body
    .pipeThrough(new TextDecoderStream())
    .pipeThrough(new EventSourceParserStream())
    .pipeTo(new WritableStream({ write: apply }))
    .catch(() => {});
  await eventually(() => expect(feed.session).toBeDefined());
  return feed;
}
