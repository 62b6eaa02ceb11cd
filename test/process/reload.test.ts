import { readdirSync, readFileSync, rmSync, statSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { precompiled } from "../support/in-process.js";
import { extension, golem, temporaryFolder, write } from "../support/project.js";
import { childrenOf, dev, eventually, gone, isAlive } from "../support/running.js";

const onLinux = process.platform === "linux";

const giving = (expression, top = "") => `${top}\nexport const tools = { value: () => ${expression} };`;
const becomes = (say, text) => eventually(async () => expect(await say("value")).toBe(text));
const pidsUnder = (pid) => childrenOf(pid).map((child) => child.pid);

/** Only the answer to `preload` is a list. It also tells of each message that `golem dev` sends to a child. */
const TELLS_OF_STANDBY = `const send = process.send?.bind(process);
if (send) process.send = (message, ...rest) => {
  const result = send(message, ...rest);
  if (Array.isArray(message.r)) console.log("standing by as " + process.pid);
  return result;
};
else require("node:diagnostics_channel").subscribe("child_process", ({ process: child }) => process.nextTick(() => {
  const post = child.send?.bind(child);
  if (post) child.send = (...given) => (console.log("sent to " + child.pid + "."), post(...given));
}));`;

/** `nextStandby` waits until one more process has told `golem dev` that it stands by, and gives its id. */
async function devWithStandby(cwd) {
  const preload = join(write(temporaryFolder(), { "tell.cjs": TELLS_OF_STANDBY }), "tell.cjs");
  const running = await dev(await precompiled(cwd), [], { env: { NODE_OPTIONS: `--require ${preload}` } });
  let seen = 0;
  async function nextStandby() {
    const all = () => running.printed().match(/(?<=standing by as )\d+/g) ?? [];
    await eventually(() => expect(all().length).toBeGreaterThan(seen));
    seen = all().length;
    // A turn of the supervisor's own, in which it reads the message too.
    await running.say("none");
    return Number(all().at(-1));
  }
  return { ...running, nextStandby };
}

function bytesIn(folder) {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  return files.reduce((sum, { parentPath, name }) => sum + statSync(join(parentPath, name)).size, 0);
}

/** Its cache is in the project. */
function cached(source, files = {}) {
  return extension(source, { files: { "node_modules/.keep": "", ...files } });
}

describe.runIf(onLinux)("the process that stands by", () => {
  const noting = (name) => `import { appendFileSync } from "node:fs";\nappendFileSync("ran.log", "${name} ");\n`;

  test("runs no code until a save, then serves, and shares each module's state", async () => {
    const cwd = cached(
      giving('[process.pid, a(), b()].join(" ")', 'import { a } from "./a.js"; import { b } from "./b.js";'),
      {
        "a.ts": `${noting("a")}import { next } from "./counter.js";\nexport const a = () => "a" + next();`,
        "b.ts": 'import { next } from "./counter.js";\nexport const b = () => "b" + next();',
        "counter.ts": "let count = 0;\nexport const next = () => ++count;",
      },
    );
    const running = await devWithStandby(cwd);
    const standby = await running.nextStandby();
    expect(readFileSync(join(cwd, "ran.log"), "utf8")).toBe("a ");

    write(cwd, { "b.ts": 'import { next } from "./counter.js";\nexport const b = () => "B" + next();' });
    await running.shows("reloaded");
    expect((await running.say("value")).replace(/^\d+/, "pid")).toBe("pid a1 B2");
    expect(readFileSync(join(cwd, "ran.log"), "utf8")).toBe("a a ");
    expect(await running.say("value")).toBe(`${standby} a3 B4`);
  });

  test("is not used after a change to a setting, or to a package that it has loaded", async () => {
    const cwd = cached(giving('word + " " + process.env.MARK', 'import { word } from "lib";'), {
      "node_modules/lib/package.json": { name: "lib", type: "module", exports: "./index.js" },
      "node_modules/lib/index.js": 'export { word } from "./deep.js";',
      "node_modules/lib/deep.js": 'export const word = "old";',
      ".env": "MARK=1",
    });
    const running = await devWithStandby(cwd);
    const first = await running.nextStandby();
    write(cwd, { "node_modules/lib/deep.js": 'export const word = "new";' });
    write(cwd, { "index.ts": readFileSync(join(cwd, "index.ts")) });
    await becomes(running.say, "new 1");
    await gone(first);

    await running.nextStandby();
    write(cwd, { ".env": "MARK=2" });
    await becomes(running.say, "new 2");
  });

  test.for(["SIGINT", "SIGKILL"])("ends after %s, with the compiler, and leaves no code behind", async (signal) => {
    const cwd = cached(giving("1"));
    const running = await devWithStandby(cwd);
    await running.nextStandby();
    const children = pidsUnder(running.child.pid);
    const sessions = () =>
      readdirSync(join(cwd, "node_modules/.cache/golem")).filter((name) => name.startsWith("dev-"));
    expect(sessions()).toHaveLength(1);
    const all = [...children, ...children.flatMap(pidsUnder)];
    running.child.kill(signal);
    await gone(...all);
    expect(sessions()).toEqual([]);
  });

  test("a save works after it or the compiler was killed, idle or just as it is given the work, and after the cache was deleted", async () => {
    const cwd = cached(giving("1"));
    const running = await devWithStandby(cwd);
    await running.nextStandby();
    const spare = pidsUnder(running.child.pid).slice(1);
    expect(spare).toHaveLength(2);
    for (const pid of spare) process.kill(pid, "SIGKILL");
    await eventually(() => expect(pidsUnder(running.child.pid).filter(isAlive)).toHaveLength(1));
    write(cwd, { "index.ts": giving("2") });
    await becomes(running.say, "2");

    await running.nextStandby();
    rmSync(join(cwd, "node_modules/.cache"), { recursive: true });
    write(cwd, { "index.ts": giving("3") });
    await becomes(running.say, "3");

    for (const [victim, value] of [
      ["it", "4"],
      ["the compiler", "5"],
    ]) {
      const standby = await running.nextStandby();
      const compiler = childrenOf(running.child.pid).find(({ command }) => command.includes("compiler.js")).pid;
      const pid = victim === "it" ? standby : compiler;
      process.kill(pid, "SIGSTOP");
      const before = running.printed().length;
      write(cwd, { "index.ts": giving(value) });
      await eventually(() => expect(running.printed().slice(before)).toContain(`sent to ${pid}.`));
      process.kill(pid, "SIGKILL");
      await becomes(running.say, value);
    }
    expect(running.printed()).not.toMatch(/failed|exited/);
  });
});

describe("the cache is bounded", () => {
  const MB = 1_000_000;
  const data = (version) => ({ "data.json": { version, filler: "x".repeat(MB) } });
  const source = giving("data.version", 'import data from "./data.json";');

  test("under dev, and a running call still finds the module that it imports late", async () => {
    const slow = `import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import data from "./data.json";
export const tools = {
  value: () => data.version,
  async late() { console.log("begun"); while (!existsSync("go")) await sleep(20); return (await import("./late.js")).word; },
};`;
    const cwd = cached(slow, { ...data(0), "late.ts": 'export const word = "first";' });
    const { say, shows } = await dev(await precompiled(cwd));
    write(cwd, data(1));
    await becomes(say, "1");
    const late = say("late");
    await shows("begun");
    for (let version = 2; version <= 10; version++) {
      // While a call runs, only the script's save brings on a reload, so it comes last.
      write(cwd, { ...data(version), "late.ts": `export const word = "v${version}";` });
      await becomes(say, String(version));
    }
    const cache = join(cwd, "node_modules/.cache/golem");
    const session = readdirSync(cache).find((name) => name.startsWith("dev-"));
    expect(bytesIn(join(cache, session))).toBeLessThan(7 * MB);
    write(cwd, { go: "" });
    expect(await late).toBe("first");
  });

  test("from one command to the next", async () => {
    const cwd = cached(source);
    const cache = join(cwd, "node_modules/.cache");
    const age = (path) => utimesSync(path, new Date(), new Date(statSync(path).mtimeMs - 2100));
    for (let version = 1; version <= 7; version++) {
      write(cwd, data(version));
      // A generation that is only moments old is kept, since another start may be filling it.
      if (version === 7) for (const name of readdirSync(cache, { recursive: true })) age(join(cache, name));
      if ([1, 2, 7].includes(version)) expect((await golem(["call", "value"], { cwd })).stdout).toBe(String(version));
      else await precompiled(cwd);
    }
    expect(bytesIn(cache)).toBeLessThan(4.5 * MB);
  });
});
