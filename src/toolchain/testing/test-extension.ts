import type { Environment } from "../../core/environment/settings.js";
import { SetupError } from "../../core/protocol/errors.js";
import { seconds, settlesWithin } from "../../core/util/waiting.js";
import { readManifest } from "../../start/manifest/manifest.js";
import type { ExpectedChats } from "../dev/expected-chats.js";
import { ExtensionProcess, type Launch } from "../dev/extension-process.js";
import type { EmbeddedHost } from "../embedded-host/host.js";
import type { ScriptedUser } from "./test-user.js";

export interface TestSetting {
  host: EmbeddedHost;
  env: Environment;
  startTimeout: number;
  user: ScriptedUser;
  /** Unset when no channel runs. */
  chats: ExpectedChats | undefined;
  onLine(line: string): void;
}

/** One extension of a test host. Nothing starts it again but the test. */
export class TestExtension {
  readonly name: string;
  readonly #folder: string;
  readonly #setting: TestSetting;
  #process: ExtensionProcess | undefined;

  constructor(path: string, setting: TestSetting) {
    const { folder, name, env } = readManifest(path);
    setting.host.secrets.addEnvironment(setting.env, env);
    setting.host.noteFolders({ name, folder }, setting.env);
    this.name = name;
    this.#folder = folder;
    this.#setting = setting;
  }

  async start(): Promise<void> {
    const { host, env, startTimeout, onLine, user, chats } = this.#setting;
    const standIn: Launch["standIn"] = {
      chats,
      deliver: async (message, _signal, call) => user.receive(this.name, message, call),
    };
    const running = new ExtensionProcess({
      folder: this.#folder,
      address: host,
      secrets: host.secrets,
      env,
      onLine,
      standIn,
    });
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
    this.#process?.tell({ type: "start-channel" });
  }

  async stop({ kill = false } = {}): Promise<void> {
    await (kill ? this.#process?.kill() : this.#process?.stop());
  }
}
