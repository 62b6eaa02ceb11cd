import { EventEmitter } from "node:events";
import type { HostAddress } from "../../host/client/address.js";
import { hostAddressFromEnv } from "../../host/client/address.js";
import { Client } from "../../host/client/client.js";
import type { Environment, Settings } from "../environment/settings.js";
import { projectStateRoot } from "../environment/state-root.js";
import type { Person } from "../person/person.js";
import type { ToolError } from "../protocol/errors.js";
import type { TimeLimits } from "../protocol/limits.js";
import { TIME_LIMITS } from "../protocol/limits.js";
import type { LocalModel } from "../protocol/model.js";
import { Work } from "../util/work.js";
import type { CallInfo, Events, Found } from "./events.js";
import { Hooks } from "./hooks.js";
import { Logger } from "./log.js";
import { OwnerRules } from "./owner-rules.js";
import { Ownership } from "./ownership.js";
import { Secrets } from "./secrets/secrets.js";
import { Signatures } from "./signatures.js";
import { StateFolder } from "./state.js";

export interface PermissionRules {
  mode?: "open" | "ask" | "read-only";
  allow?: string[];
  ask?: string[];
  deny?: string[];
}

/** What the core needs of a manifest. */
export interface Declared {
  /** Empty in a script that `golem` did not start. */
  name: string;
  folder?: string;
  env?: Settings;
  permissions?: PermissionRules;
  uses?: string[];
  provider?: { id: string };
}

/** Runs around each call, outside its steps. */
export type CallWrapper = <Value>(call: CallInfo, steps: () => Promise<Value>) => Promise<Value>;

/** What `schedule` was given. */
export interface Schedule {
  name: string;
  cron: string;
  timeZone: string | undefined;
  /** The first time after the given one, or nothing if there is none. Both are in milliseconds since 1970. */
  nextAfter(time: number): number | undefined;
  run(context: { signal: AbortSignal }): unknown;
}

export interface ExtensionOptions {
  /** Holds a state folder for each extension. Without one, the state lasts as long as the process. */
  stateRoot?: string;
  /** Gives the way to the person whom the agent works for. */
  person(extension: Extension): Person;
  localModel?: LocalModel;
  limits?: Partial<TimeLimits>;
  /** Where the settings, the host's address and the log's level are read. The settings' defaults are written to it. */
  env?: Environment;
  /** Given for an installed extension, whose log goes to a file too. The time is in milliseconds since 1970. */
  installed?: { hostStartedAt?: number };
  aroundCall(extension: Extension): CallWrapper;
}

/** All that belongs to one extension. It exists before the author's code is imported, which may use it at once. */
export class Extension {
  readonly manifest: Declared;
  readonly limits: TimeLimits;
  readonly env: Environment;
  readonly installed: ExtensionOptions["installed"];
  /** The settings that have their value from the manifest's default. */
  readonly defaultSettings: Record<string, string> = {};
  readonly secrets = new Secrets();
  readonly signatures = new Signatures();
  readonly events = new EventEmitter<Events>();
  readonly calls = new Work<{ cancel(reason: ToolError): void }>();
  readonly log: Logger;
  readonly state: StateFolder;
  readonly ownerRules = new OwnerRules(this);
  readonly ownership: Ownership;
  readonly hooks: Hooks;
  readonly person: Person;
  readonly aroundCall: CallWrapper;
  /** The conversation that made each call, once that has been found. */
  readonly conversations = new WeakMap<CallInfo, Found>();
  /** The lock tickets of calls that are waiting for another extension, by the names that it was given for them. */
  readonly sharedTickets = new Map<string, object>();
  /** The same calls, about whose conversations that extension may ask. */
  readonly sharedCalls = new Map<string, CallInfo>();
  readonly schedules = new Map<string, Schedule>();
  /** Set once it serves a host. */
  callbackUrl: string | undefined;
  /** Without one, `model.ask` goes to the provider that Golem is set up with. */
  localModel: LocalModel | undefined;

  constructor(manifest: Declared, { stateRoot, limits, env = process.env, installed, ...ports }: ExtensionOptions) {
    const { name, folder, env: settings = {} } = manifest;
    this.manifest = manifest;
    this.limits = { ...TIME_LIMITS, ...limits };
    this.env = env;
    this.installed = installed;
    this.log = new Logger(this);
    this.state = new StateFolder(stateRoot, name, folder !== undefined && stateRoot === projectStateRoot(folder));
    this.ownership = new Ownership(this);
    this.hooks = new Hooks(this);
    this.person = ports.person(this);
    this.localModel = ports.localModel;
    this.aroundCall = ports.aroundCall(this);
    for (const [setting, { default: fallback }] of Object.entries(settings))
      if (!env[setting]?.trim() && fallback !== undefined) this.defaultSettings[setting] = fallback;
    Object.assign(env, this.defaultSettings);
    this.secrets.addEnvironment(env, settings);
  }

  /** Read at each use, since a test may set it late. */
  get host(): HostAddress {
    return hostAddressFromEnv(this.env);
  }

  get client(): Client {
    const { url, token } = this.host;
    return new Client(url, token);
  }
}
