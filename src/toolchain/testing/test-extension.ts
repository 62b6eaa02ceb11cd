import type { Environment } from "../../core/environment/settings.js";
import type { LocalPerson } from "../../core/person/person.js";
import { GolemError, SetupError } from "../../core/protocol/errors.js";
import type { TimeLimits } from "../../core/protocol/limits.js";
import { seconds, settlesWithin } from "../../core/util/waiting.js";
import { readManifest } from "../../start/manifest/manifest.js";
import type { ExpectedChats } from "../dev/expected-chats.js";
import { readVersion, SupervisedProcess } from "../dev/supervised-process.js";
import type { EmbeddedHost } from "../embedded-host/host.js";
import type { ScriptedUser } from "./test-user.js";

export interface TestSetting {
  host: EmbeddedHost;
  env: Environment;
  startTimeout: number;
  limits?: Partial<TimeLimits>;
  user: ScriptedUser;
  /** Unset when no channel runs. */
  chats: ExpectedChats | undefined;
  onLine(line: string): void;
}

/** One extension of a test host. Nothing starts it again but the test. */
export interface HostedExtension {
  readonly name: string;
  start(): Promise<void>;
  startChannel(): void;
  /** False when it has no schedule of that name. */
  runSchedule(name: string): Promise<boolean>;
  stop(options?: { kill?: boolean }): Promise<void>;
}

/** An extension of a test host that runs in a process of its own. */
export class TestExtension implements HostedExtension {
  readonly name: string;
  readonly #folder: string;
  readonly #setting: TestSetting;
  #process: SupervisedProcess | undefined;

  constructor(path: string, setting: TestSetting) {
    const { folder, name, env } = readManifest(path);
    setting.host.secrets.addEnvironment(setting.env, env);
    setting.host.noteFolders({ name, folder }, setting.env);
    this.name = name;
    this.#folder = folder;
    this.#setting = setting;
  }

  async start(): Promise<void> {
    const { host, startTimeout, user, ...setup } = this.#setting;
    const folder = this.#folder;
    const person = host.chat.around<LocalPerson>({
      deliver: async (message, signal, call) => user.receive(this.name, message, call, signal),
    });
    const running = new SupervisedProcess({
      ...setup,
      folder,
      address: host,
      secrets: host.secrets,
      person,
      model: host.asks.answer,
    });
    host.follow(this.name, running.events);
    running.start(readVersion({ folder, env: setup.env }));
    this.#process = running;
    const exited = running.exited.then((ending) =>
      running.lastOutput ? `${ending}. It last printed:\n${running.lastOutput}` : ending,
    );
    void running.reaches("registered").then(() => {
      if (running.registration) host.registrations.dropOnExit(running.registration, exited);
    });
    const settled = running.reaches("settled");
    if (!(await settlesWithin(settled, startTimeout))) {
      const output = running.lastOutput && ` It printed:\n${running.lastOutput}`;
      await running.abandon();
      throw new SetupError(
        `${this.name} did not start within ${seconds(startTimeout)}. Raise \`startTimeout\` if it needs longer.${output}`,
      );
    }
    if (await settled) return;
    throw new SetupError(
      `${this.name} did not start:\n${running.lastOutput || `it ended with ${await running.exited}`}`,
    );
  }

  startChannel(): void {
    void this.#process?.remote.startChannel.asEvent();
  }

  async runSchedule(name: string): Promise<boolean> {
    const running = this.#process as SupervisedProcess;
    const ending = await Promise.race([running.remote.runSchedule(name), running.exited]);
    if (typeof ending === "string") throw new GolemError(`the extension ${this.name} exited with ${ending}`);
    return ending;
  }

  async stop({ kill = false } = {}): Promise<void> {
    await (kill ? this.#process?.kill() : this.#process?.stop());
  }
}
