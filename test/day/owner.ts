import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { closeSync, openSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { execa } from "execa";
import { expect, onTestFinished } from "vitest";
import { freePort } from "../support/free-port.js";
import { sdkTarball } from "../support/packaging/sdk.js";
import { succeeds } from "../support/packaging/user.js";
import { temporaryFolder } from "../support/project.js";
import { eventually } from "../support/running.js";

const HOST = fileURLToPath(new URL("golem-serve.js", import.meta.url));

/** A machine with an empty home, on which the packed package is installed globally. */
export async function newMachine() {
  const [home, prefix] = [temporaryFolder(), temporaryFolder()];
  const url = `http://127.0.0.1:${await freePort()}`;
  const env = {
    ...{ HOME: home, GOLEM_URL: url, NO_COLOR: "1", npm_config_prefix: prefix, npm_config_prefer_offline: "true" },
    npm_config_cache: join(process.env.TEST_REAL_HOME, ".npm"),
    npm_config_userconfig: join(process.env.TEST_REAL_HOME, ".npmrc"),
  };
  const run = (program, args) => execa(program, args, { cwd: home, env, stdin: "ignore", reject: false, all: true });
  await succeeds(run("npm", ["install", "--global", await sdkTarball()]));

  const machine = { home, hostLog: join(home, "serve.log"), printed: [], tokens: [] };
  const installed = () => readdirSync(join(home, ".golem", "extensions")).filter((name) => !name.startsWith("."));

  async function golem(...args) {
    const result = await run(join(prefix, "bin", "golem"), args);
    machine.printed.push(result.all);
    return result;
  }

  /** Each run of the host has a token of its own, and leads a process group that holds its extensions. */
  async function serve() {
    const token = randomBytes(16).toString("hex");
    machine.tokens.push(token);
    const log = openSync(machine.hostLog, "a");
    const host = spawn(process.execPath, [HOST], {
      env: { HOME: home, PATH: process.env.PATH, TMPDIR: process.env.TMPDIR, GOLEM_URL: url, GOLEM_TOKEN: token },
      stdio: ["ignore", log, log],
      detached: true,
    });
    closeSync(log);
    const exited = once(host, "exit");
    const kill = (pid) => process.kill(pid, "SIGKILL") && exited;
    onTestFinished(
      () =>
        void Promise.resolve(-host.pid)
          .then(kill)
          .catch(() => {}),
    );
    const offers = async () => {
      const response = await fetch(`${url}/v1/extensions`, { headers: { authorization: `Bearer ${token}` } });
      return (await response.json()).extensions;
    };
    return {
      freeze: () => host.kill("SIGSTOP"),
      kill: () => kill(host.pid),
      killWithExtensions: () => kill(-host.pid),
      hasAll: () =>
        eventually(async () => {
          const ready = (await offers()).filter((one) => (one.tools ?? one.providers ?? one.channels)?.length);
          expect(ready.map(({ name }) => name).sort()).toEqual(installed());
        }, 90_000),
    };
  }

  return Object.assign(machine, { golem, serve, installed });
}

/** The owner's phone. Each message that arrives must be the next one that the test expects. */
export function phoneOf(telegram) {
  // The line that shows a long turn's progress comes or not by the speed of the machine.
  const messages = () => telegram.sent.filter(({ disable_notification }) => !disable_notification);
  let read = 0;
  async function hears(pattern, timeout = 90_000) {
    await eventually(() => expect(messages().length, `nothing came for ${pattern}`).toBeGreaterThan(read), timeout);
    const { text } = messages()[read++];
    expect(text).toMatch(pattern);
    return text;
  }
  function says(text, pattern, timeout) {
    telegram.receive(text);
    return hears(pattern, timeout);
  }
  return { hears, says, unread: () => messages().slice(read) };
}
