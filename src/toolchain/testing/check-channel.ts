import { setTimeout as sleep } from "node:timers/promises";
import { saveResult } from "../../core/call/results/files.js";
import { StateFolder } from "../../core/extension/state.js";
import { GolemError } from "../../core/protocol/errors.js";
import { USER_PATH } from "../../core/protocol/user.js";
import { describeThrown } from "../../core/util/thrown.js";
import { seconds } from "../../core/util/waiting.js";
import { sendToChat } from "../../host/person/chats.js";
import { PROBES } from "./channel-probes.js";
import type { ChatService, Session } from "./channel-session.js";
import { CONTENT_PROBES } from "./content-probes.js";
import type { TestHost } from "./test-host.js";

const POLL_MS = 20;

/** The options of `checkChannel`. */
export interface ChannelCheck extends ChatService {
  /** The id of the channel to check. Default: the only one that is registered. */
  id?: string;
  /** How long to wait for each thing that should happen, in milliseconds. Default: 15 s. */
  timeout?: number;
}

/**
 * Tests a `ChatChannel` against your fake of its service: who is admitted, the order of messages, long replies,
 * questions, files, commands and a SIGKILL. It scripts the model, so give it a host of its own. It gives the names of the checks
 * that it ran, or throws at the first that fails.
 * @example
 * declare const fake: { url: string; write(message: object): void; sent: { to: string; text: string }[] };
 *
 * await using host = await startHost({ env: { CHAT_URL: fake.url, CHAT_USERS: "1001" } });
 * await checkChannel(host, { owner: "1001", stranger: "2002", write: fake.write, sent: () => fake.sent });
 */
export async function checkChannel(host: TestHost, check: ChannelCheck): Promise<string[]> {
  const session = sessionOf(host, check);
  const probes = Object.entries({ ...PROBES, ...CONTENT_PROBES }).filter(([, { needs }]) => !needs || check[needs]);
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
    saveFile(name, content) {
      const state = new StateFolder(host.stateDir, chosen.extension, false);
      return { name, path: saveResult({ state }, { name, type: "", bytes: Buffer.from(content) }) };
    },
    async deliver(message) {
      const url = host.registrations().find(({ name }) => name === chosen.extension)?.callback_url + USER_PATH;
      return (await sendToChat(url, message, AbortSignal.timeout(timeout), host.token)).answer;
    },
  };
}
