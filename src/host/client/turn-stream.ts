import { setTimeout as sleep } from "node:timers/promises";
import { errorCode, GolemError } from "../../core/protocol/errors.js";
import { isObject, parseJson } from "../../core/protocol/json.js";
import { REGISTRATION_TTL_MS } from "../../core/protocol/limits.js";
import type { TurnEvent } from "../../core/protocol/wire.js";
import { describeThrown } from "../../core/util/thrown.js";
import { seconds } from "../../core/util/waiting.js";
import { refusal, requestHeaders } from "./address.js";
import { httpRequest } from "./http.js";

/** A stream that stayed open this long was a silent turn, not a failing host. */
const HEALTHY_STREAM_MS = 5000;
const LONGEST_PAUSE_MS = 2000;

/** Follows a turn to its end, opening the stream again whenever it breaks. */
export async function* followTurn(url: string, token: string, signal?: AbortSignal): AsyncGenerator<TurnEvent> {
  // Events have no ids, and a slow reader may have missed some, so a replay is matched by content and not by position.
  const delivered = new Map<string, number>();
  let failingSince = Date.now();
  for (let pause = 20; ; pause = Math.min(pause * 2, LONGEST_PAUSE_MS)) {
    const openedAt = Date.now();
    const replayed = new Map<string, number>();
    let breakage: unknown = "it ended before the turn did";
    try {
      for await (const event of readEvents(url, token, signal)) {
        const key = JSON.stringify(event);
        const occurrence = (replayed.get(key) ?? 0) + 1;
        replayed.set(key, occurrence);
        if (occurrence <= (delivered.get(key) ?? 0)) continue;
        delivered.set(key, occurrence);
        yield event;
        if (event.type === "done") return;
        failingSince = Date.now();
      }
    } catch (error) {
      signal?.throwIfAborted();
      if (error instanceof GolemError && (error.status ?? 0) < 500) throw error;
      breakage = error;
    }
    // An attempt to reach a machine that is switched off lasts long too.
    const neverConnected = errorCode(breakage) === "UND_ERR_CONNECT_TIMEOUT";
    if (!neverConnected && Date.now() - openedAt > HEALTHY_STREAM_MS) failingSince = Date.now();
    if (Date.now() - failingSince > REGISTRATION_TTL_MS) {
      const message = `lost the turn's event stream: ${describeThrown(breakage)}. It did not open again within ${seconds(REGISTRATION_TTL_MS)}. The turn may still be running.`;
      throw new GolemError(message, { cause: breakage });
    }
    await sleep(pause, undefined, { signal }).catch(() => signal?.throwIfAborted());
  }
}

async function* readEvents(url: string, token: string, signal?: AbortSignal): AsyncGenerator<TurnEvent> {
  const { createParser } = await import("eventsource-parser");
  const headers = { ...requestHeaders(token), accept: "text/event-stream" };
  const { statusCode, body } = await httpRequest(url, { method: "GET", headers, signal });
  if (statusCode !== 200) throw refusal(statusCode, await body.text());
  const parsed: { event?: string; data: string }[] = [];
  const parser = createParser({ onEvent: (event) => parsed.push(event) });
  const decoder = new TextDecoder();
  for await (const chunk of body) {
    parser.feed(decoder.decode(chunk, { stream: true }));
    for (const { event, data } of parsed.splice(0)) {
      if (event === "log" || event === "done" || event === "error") yield toTurnEvent(event, data);
    }
  }
}

function toTurnEvent(type: "log" | "done" | "error", data: string): TurnEvent {
  const fields = parseJson(data);
  if (!isObject(fields)) throw new GolemError(`the host sent a "${type}" event that is not a JSON object.`);
  const text = (key: string): string => String(fields[key] ?? "");
  if (type === "error") throw new GolemError(text("error") || "the turn failed");
  if (type === "done") return { type, text: text("text") };
  return { type, line: text("line"), name: text("name"), args: text("args"), result: text("result") };
}
