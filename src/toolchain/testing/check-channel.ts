import { setTimeout as sleep } from "node:timers/promises";
import { GolemError } from "../../runtime/protocol/errors.js";
import { USER_PATH } from "../../runtime/protocol/user.js";
import { sendToChat } from "../../runtime/user/chats.js";
import { describeThrown } from "../../runtime/util/thrown.js";
import { seconds } from "../../runtime/util/waiting.js";
import { type ChatService, PROBES, type Session } from "./channel-probes.js";
import type { TestHost } from "./test-host.js";

const POLL_MS = 20;

export interface ChannelCheck extends ChatService {
  /** Default: the only channel that is registered. */
  id?: string;
  /** For each thing that it waits for, in milliseconds. Default: 15 s. */
  timeout?: number;
}

/**
 * Checks a `ChatChannel` through your stand-in for its service: who is admitted, order, long replies, questions, files
 * and a SIGKILL. It scripts the model, so give it a host of its own. Gives the names of the checks that it ran, or throws
 * at the first that fails.
 * @example await checkChannel(host, { owner: "1001", stranger: "2002", write: api.write, sent: () => api.sent });
 */
export async function checkChannel(host: TestHost, check: ChannelCheck): Promise<string[]> {
  const session = sessionOf(host, check);
  const probes = Object.entries(PROBES).filter(([, { needs }]) => !needs || check[needs]);
  for (const [name, { run }] of probes) {
    await run(session).catch((error) => {
      const problem = `channel "${session.channel}" fails the check "${name}": ${describeThrown(error)}`;
      throw new GolemError(`${problem}\nThe extensions printed:\n${host.output() || "nothing"}`);
    });
  }
  return probes.map(([name]) => name);
}

function sessionOf(host: TestHost, check: ChannelCheck): Session {
  const { id, timeout = 15_000 } = check;
  const registered = host
    .registrations()
    .flatMap(({ name, channels = [] }) => channels.map((channel) => ({ extension: name, channel: channel.id })));
  const [chosen, another] = registered.filter(({ channel }) => id === undefined || channel === id);
  if (!chosen || another) {
    const ids = registered.map(({ channel }) => channel).join(", ");
    throw new GolemError(`give checkChannel the id of one registered channel: ${ids || "there is none"}.`);
  }
  return {
    ...{ ...chosen, host, service: check },
    async until(what, find) {
      for (const deadline = Date.now() + timeout; Date.now() < deadline; await sleep(POLL_MS)) {
        const found = find();
        if (found) return found;
      }
      throw new Error(`${what} did not come within ${seconds(timeout)}`);
    },
    async deliver(message) {
      const url = host.registrations().find(({ name }) => name === chosen.extension)?.callback_url + USER_PATH;
      return (await sendToChat(url, message, AbortSignal.timeout(timeout), host.token)).answer;
    },
  };
}
