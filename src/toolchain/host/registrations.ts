import { isObject, type JsonObject } from "../../runtime/protocol/json.js";
import { REGISTRATION_TTL_MS } from "../../runtime/protocol/limits.js";
import { HOST_TOOLS } from "../../runtime/protocol/names.js";
import { type ProviderDef, type Registration, withoutEmptyLists } from "../../runtime/protocol/wire.js";
import { Refusal, requiredText, textField } from "./refusal.js";

const LOOPBACK_CALLBACK = /^http:\/\/(127\.0\.0\.1|localhost|\[::1\])(:\d+)?(\/|$)/;

/** The live extensions, under the real host's rules. */
export class Registrations {
  readonly #entries = new Map<string, { registration: Registration; expiresAt: number }>();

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
    if (!entry || entry.expiresAt <= Date.now()) throw new Refusal(404, "extension not found");
    entry.expiresAt = Date.now() + REGISTRATION_TTL_MS;
  }

  /** Only if it is still that process's: a newer one may have taken the name. */
  drop({ name, callback_url }: Registration): void {
    if (this.#entries.get(name)?.registration.callback_url === callback_url) this.#entries.delete(name);
  }

  list(): Registration[] {
    const now = Date.now();
    return [...this.#entries.values()]
      .filter(({ expiresAt }) => expiresAt > now)
      .map(({ registration }) => registration);
  }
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
  if (!LOOPBACK_CALLBACK.test(callback_url) || !URL.canParse(callback_url)) {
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
