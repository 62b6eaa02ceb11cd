import { basename, dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { tryLock } from "../core/extension/process-lock.js";
import { HOST_REQUEST_MS } from "../core/protocol/limits.js";
import { type ChatStatus, USER_PATH, type UserMessage } from "../core/protocol/user.js";
import type { Registration } from "../core/protocol/wire.js";
import { Backoff } from "../core/util/backoff.js";
import { now } from "../core/util/clock.js";
import { escapeMarkdown } from "../features/chat/markdown.js";
import { hostAddressFromEnv, refusal, requestHeaders } from "../host/client/address.js";
import { currentRelease } from "./layout.js";
import { noticesIn, removeNotice, type Subject } from "./notices.js";
import { describeFailure, readRun } from "./run-record.js";
import { describeFailedUpgrade, readFailedUpgrade } from "./upgrade.js";

// What `startTelling` runs, as `golem-tell.mjs <state folder>`. It uses none of the extension's packages, since one of
// them may be what is broken. If it throws, as when the host has gone, the notices stay for the next start.

const TELL_FOR_MS = 5 * 60_000;
const LONGEST_PAUSE_MS = 10_000;
/** What ended longer ago than this is no news. */
const NEWS_MS = 24 * 60 * 60_000;
/** Longer than a channel tries to send, so that a message which did arrive is not sent again. */
const SEND_MS = 5 * 60_000;

const folder = dirname(dirname(fileURLToPath(import.meta.url)));
const name = basename(folder);
const [, , stateFolder = ""] = process.argv;
const host = hostAddressFromEnv();
/** Channels of another kind, which may log each request that they do not know. */
const notChats = new Set<string>();

const backoff = new Backoff({ longest: LONGEST_PAUSE_MS });
let unlock: (() => void) | undefined;
process.on("exit", () => unlock?.());
// The lock's holder may be the teller of a host that has gone, which finds that out after its pause.
while (now() < (unlock ? TELL_FOR_MS : 2 * LONGEST_PAUSE_MS) && noticesIn(stateFolder).length > 0) {
  // The start that began this process may be the one that works.
  await sleep(backoff.delayAfter(0));
  // Taking the lock would bring back a state folder that has been deleted.
  if (!currentRelease(folder) || noticesIn(stateFolder).length === 0) break;
  unlock ??= tryLock(join(stateFolder, "locks", "telling"));
  if (!unlock) continue;
  for (const subject of noticesIn(stateFolder)) {
    const text = newsOf(subject);
    if (!text || (await tellOwner(text))) removeNotice(stateFolder, subject);
  }
}

function newsOf(subject: Subject): string | undefined {
  const isRecent = ({ time }: { time: string }): boolean => Date.now() - Date.parse(time) < NEWS_MS;
  if (subject === "failed-upgrade") {
    const failed = readFailedUpgrade(stateFolder);
    return failed && isRecent(failed) ? describeFailedUpgrade(name, failed) : undefined;
  }
  const run = readRun(stateFolder);
  if (!run?.lastFailure || !isRecent(run.lastFailure)) return undefined;
  const { problem, fix } = describeFailure(name, run.lastFailure, run.failuresInARow);
  if (run.hasEnded || !run.capabilities) return `${problem}\n\n${fix}`;
  const { time, reason } = run.lastFailure;
  return `${name} kept failing, and is running again for now. Its last failure was at ${time}: ${reason}\n\nIt may fail again. ${fix}`;
}

/** Gives whether a chat has taken it. The one where the owner last wrote is tried first. */
async function tellOwner(text: string): Promise<boolean> {
  const listing = await request(`${host.url}/v1/extensions`);
  if (!listing.ok) throw refusal(listing.status, await listing.text());
  const { extensions } = (await listing.json()) as { extensions: Registration[] | null };
  const chats = (await Promise.all((extensions ?? []).map((one) => ownersChatIn(one).catch(() => [])))).flat();
  for (const { url } of chats.sort((a, b) => b.ownerWroteAt - a.ownerWroteAt)) {
    const sent = await request(url, { kind: "tell", text: escapeMarkdown(text) }).catch(() => undefined);
    if (sent?.ok) return true;
  }
  return false;
}

async function ownersChatIn({ callback_url, channels }: Registration): Promise<(ChatStatus & { url: string })[]> {
  const url = callback_url.replace(/\/+$/, "") + USER_PATH;
  if (!channels?.length || notChats.has(url)) return [];
  const response = await request(url);
  const status = (await response.json().catch(() => ({}))) as ChatStatus;
  if (!status.channel && response.status !== 503) notChats.add(url);
  return status.isRunning && status.hasOwner ? [{ ...status, url }] : [];
}

function request(url: string, message?: UserMessage): Promise<Response> {
  return fetch(url, {
    method: message ? "POST" : "GET",
    headers: requestHeaders(host.token),
    body: JSON.stringify(message),
    signal: AbortSignal.timeout(message ? SEND_MS : HOST_REQUEST_MS),
  });
}
