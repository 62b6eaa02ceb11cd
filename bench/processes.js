import assert from "node:assert";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { CALLS, golemCaller, mcpCaller } from "./calls.js";
import { Connection } from "./connection.js";

const PATIENCE_MS = 60_000;
const TICK_MS = 10;

/** A measured process. `launch` adds its `name`, its `url`, and `call`. */
class Measured {
  #child;
  #closed;
  #printed = "";
  #stopSignal;

  // Not execa, whose set-up would be inside the time of every start.
  constructor([program, ...args], cwd, env, stopSignal) {
    this.#stopSignal = stopSignal;
    this.#child = spawn(program, args, { cwd, env });
    this.#closed = once(this.#child, "close");
    for (const output of [this.#child.stdout, this.#child.stderr]) {
      output.setEncoding("utf8").on("data", (piece) => {
        this.#printed += piece;
        this.#child.emit("printed");
      });
    }
  }

  /** Waits for `promise`, and fails with the process's output if it ends or takes too long. */
  async until(promise) {
    let timer;
    const givenUp = new Promise((resolve, reject) => {
      timer = setTimeout(resolve, PATIENCE_MS, "took too long");
      this.#closed.then(() => resolve("ended"), reject);
    }).then((reason) => {
      throw new Error(`${this.#child.spawnargs.join(" ")} ${reason}:\n${this.#printed}`);
    });
    return Promise.race([promise, givenUp]).finally(() => clearTimeout(timer));
  }

  /** The next match in its output. */
  async prints(pattern) {
    while (!pattern.test(this.#printed)) await this.until(once(this.#child, "printed"));
    const match = pattern.exec(this.#printed);
    this.#printed = this.#printed.slice(match.index + match[0].length);
    return match;
  }

  /** Resident memory in megabytes: `VmRSS` is now, and `VmHWM` the most so far. */
  memory(field = "VmRSS") {
    const status = readFileSync(`/proc/${this.#child.pid}/status`, "utf8");
    return (Number(new RegExp(`^${field}:\\s+(\\d+) kB`, "m").exec(status)[1]) * 1024) / 1e6;
  }

  /** Processor time so far, of all its threads. */
  busyMilliseconds() {
    const fields = readFileSync(`/proc/${this.#child.pid}/stat`, "utf8").split(") ").at(-1).split(" ");
    const [userTicks, systemTicks] = fields.slice(11).map(Number);
    return (userTicks + systemTicks) * TICK_MS;
  }

  /** All that it printed, once it has ended with status 0. */
  async output() {
    const [status] = await this.#closed;
    if (status !== 0) throw new Error(`${this.#child.spawnargs.join(" ")} failed:\n${this.#printed}`);
    return this.#printed;
  }

  async stop() {
    this.#child.kill(this.#stopSignal);
    await this.#closed;
  }
}

/** Starts the measured processes, and sees that none is left. */
export class Processes {
  #host;
  #env;
  #started = [];
  #launches = 0;

  constructor(host, env) {
    this.#host = host;
    this.#env = env;
  }

  spawn(command, folder, stopSignal = "SIGKILL") {
    this.#started.push(new Measured(command, folder, this.#env, stopSignal));
    return this.#started.at(-1);
  }

  /** Resolves when it can be called. */
  async launch({ command, folder, protocol, name = `subject-${this.#launches++}` }) {
    const server = this.spawn([...command, "--name", name], folder);
    if (protocol === "mcp") {
      const [, url] = await server.prints(/listening at (\S+)\n/);
      return Object.assign(server, { url, call: await mcpCaller(url) });
    }
    const [{ callback_url, tools }] = await server.until(once(this.#host.events, `register ${name}`));
    return Object.assign(server, { name, tools, url: callback_url, call: golemCaller(this.#host.token) });
  }

  /** Milliseconds from the spawn to the first right result. */
  async timeStart(subject) {
    const spawnedAt = performance.now();
    const server = await this.launch(subject);
    const connection = await Connection.open(server.url);
    const { endAt } = await server.call(connection, CALLS[0]);
    connection.close();
    await this.#started.pop().stop();
    this.#host.registrations.delete(server.name);
    return endAt - spawnedAt;
  }

  /** Milliseconds from the spawn to the end of a command that must print `expected`. */
  async timeCommand(command, folder, expected) {
    const spawnedAt = performance.now();
    const output = await this.spawn(command, folder).output();
    const milliseconds = performance.now() - spawnedAt;
    this.#started.pop();
    assert.equal(output, expected);
    return milliseconds;
  }

  async stopAll() {
    await Promise.all(this.#started.splice(0).map((running) => running.stop()));
    this.#host.registrations.clear();
  }
}
