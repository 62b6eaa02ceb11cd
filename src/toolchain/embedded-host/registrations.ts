import { isObject, type JsonObject } from "../../core/protocol/json.js";
import { REGISTRATION_TTL_MS } from "../../core/protocol/limits.js";
import { HOST_TOOLS } from "../../core/protocol/names.js";
import { type ProviderDef, type Registration, withoutEmptyLists } from "../../core/protocol/wire.js";
import { settlesWithin } from "../../core/util/waiting.js";
import { Refusal, requiredText, textField } from "./refusal.js";

const LOOPBACK_CALLBACK = /^http:\/\/(127\.0\.0\.1|localhost|\[::1\])(:\d+)?(\/|$)/;

/** A call whose connection was lost is told why, if the process is seen to end within this time. */
const ENDING_MS = 1000;

interface Entry {
  registration: Registration;
  expiresAt: number;
  /** Settles when the next version serves, or has failed to. */
  gap?: Promise<void>;
  /** How its process ended. */
  ending?: string;
}

export type Offers = (registration: Registration) => boolean;

export function offersTool(name: string): Offers {
  return ({ tools = [] }) => tools.some((tool) => tool.name === name);
}

export function offersProvider(id: string): Offers {
  return ({ providers = [] }) => providers.some((provider) => provider.id === id);
}

/** The live extensions, under the real host's rules. */
export class Registrations {
  readonly #entries = new Map<string, Entry>();
  /** By callback URL, when each process that we started has ended. The end of any other process goes unseen. */
  readonly #ends = new Map<string, Promise<void>>();

  register(body: JsonObject): void {
    const registration = readRegistration(body);
    const others = this.list().filter(({ name }) => name !== registration.name);
    const toolNames = ({ tools = [] }: Registration): string[] => tools.map(({ name }) => name);
    const providerIds = ({ providers = [] }: Registration): string[] => providers.map(({ id }) => id);
    const reserved = toolNames(registration).find((name) => HOST_TOOLS.includes(name));
    if (reserved) throw new Refusal(409, `tool "${reserved}" is one of the host's own`);
    refuseRepeats("tool", [...others, registration].flatMap(toolNames));
    refuseRepeats("provider", [...others, registration].flatMap(providerIds));
    refuseRepeats("channel", registration.channels?.map(({ id }) => id) ?? []);
    this.#entries.set(registration.name, { registration, expiresAt: Date.now() + REGISTRATION_TTL_MS });
  }

  heartbeat(body: JsonObject): void {
    const entry = this.#entries.get(requiredText(body.name, "name"));
    if (!entry || !isLive(entry)) throw new Refusal(404, "extension not found");
    entry.expiresAt = Date.now() + REGISTRATION_TTL_MS;
  }

  /** `exited` completes the sentence "the extension exited with", such as `status 1`. */
  dropOnExit(registration: Registration, exited: Promise<string>): void {
    const end = exited.then((ending) => {
      const entry = this.#entryOf(registration);
      if (entry) entry.ending = `exited with ${ending}`;
      this.#ends.delete(registration.callback_url);
    });
    this.#ends.set(registration.callback_url, end);
  }

  /** Keeps the extension listed while its process is replaced, and makes calls to it wait. */
  hold(registration: Registration, until: Promise<void>): void {
    const entry = this.#entryOf(registration);
    if (!entry) return;
    entry.gap = until.then(() => {
      entry.gap = undefined;
    });
  }

  list(): Registration[] {
    return [...this.#entries.values()].filter(isLive).map(({ registration }) => registration);
  }

  /** Unlike `owner`, it does not wait for a process that is being replaced. */
  withTool(name: string): Registration | undefined {
    return this.list().find(offersTool(name));
  }

  /** The live extension that offers something. */
  async owner(offers: Offers): Promise<Registration | undefined> {
    const entry = [...this.#entries.values()].find((one) => isLive(one) && offers(one.registration));
    return entry?.gap ? entry.gap.then(() => this.owner(offers)) : entry?.registration;
  }

  /**
   * What became of the extension that offered something, if it has ended. The real host would only say that it knows no
   * such thing, which tells an author nothing. With `isExpected`, it waits a moment for a process that is ending.
   */
  async endingOf(offers: Offers, { isExpected = false } = {}): Promise<string | undefined> {
    const entries = [...this.#entries.values()].filter(({ registration }) => offers(registration));
    const entry = entries.find(isLive) ?? entries[0];
    const end = entry && this.#ends.get(entry.registration.callback_url);
    if (end && isExpected) await settlesWithin(end, ENDING_MS);
    return entry?.ending && !entry.gap ? `the extension ${entry.registration.name} ${entry.ending}` : undefined;
  }

  /** Resolves with what became of the extension that offers something, if ever it is seen to end. */
  async exitOf(offers: Offers): Promise<string> {
    const entry = [...this.#entries.values()].findLast(({ registration }) => offers(registration));
    await this.#ends.get(entry?.registration.callback_url ?? "");
    return (await this.endingOf(offers)) ?? new Promise(() => {});
  }

  /** A registration's entry, unless a newer process has taken the name. */
  #entryOf({ name, callback_url }: Registration): Entry | undefined {
    const entry = this.#entries.get(name);
    return entry?.registration.callback_url === callback_url ? entry : undefined;
  }
}

function isLive({ gap, ending, expiresAt }: Entry): boolean {
  return gap !== undefined || (ending === undefined && expiresAt > Date.now());
}

function refuseRepeats(kind: string, names: string[]): void {
  const seen = new Set<string>();
  for (const name of names) {
    if (seen.has(name)) throw new Refusal(409, `${kind} "${name}" is already registered`);
    seen.add(name);
  }
}

function readRegistration(body: JsonObject): Registration {
  const name = requiredText(body.name, "name");
  const callback_url = textField(body.callback_url).trim().replace(/\/+$/, "");
  if (!LOOPBACK_CALLBACK.test(callback_url) || !URL.parse(callback_url)) {
    throw new Refusal(400, "callback_url must be http on 127.0.0.1, localhost or [::1]");
  }
  const tools = listField(body.tools).map(({ name: toolName, description, parameters }) => {
    const tool = { name: requiredText(toolName, "tool name"), description: textField(description).trim() || undefined };
    if (!isObject(parameters)) throw new Refusal(400, `the parameters of tool "${tool.name}" must be a JSON object`);
    return { ...tool, parameters };
  });
  const providers = listField(body.providers).map(readProvider);
  const channels = listField(body.channels).map(({ id }) => ({ id: requiredText(id, "channel id") }));
  return { name, callback_url, ...withoutEmptyLists({ providers, tools, channels }) };
}

function readProvider(provider: JsonObject): ProviderDef {
  const id = requiredText(provider.id, "provider id");
  const flags = ["chat", "structured", "embed"];
  if (flags.some((flag) => typeof (provider[flag] ?? false) !== "boolean")) throw new Refusal(400, "invalid json");
  const set = flags.filter((flag) => provider[flag]);
  if (set.length === 0) throw new Refusal(400, `provider "${id}" must advertise chat, structured or embed`);
  return { id, ...Object.fromEntries(set.map((flag) => [flag, true])) };
}

function listField(value: unknown): JsonObject[] {
  const list = value ?? [];
  if (Array.isArray(list) && list.every(isObject)) return list;
  throw new Refusal(400, "invalid json");
}
