import { readdirSync, readFileSync, rmSync, statSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { bytesIn, data, MB } from "../support/cache-size.js";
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

/** Checks that the signal ends every process of `golem dev`, and that none of its compiled code is left. */
async function expectEndAfter(signal, running, cwd) {
  await running.nextStandby();
  const children = pidsUnder(running.child.pid);
  const sessions = () => readdirSync(join(cwd, "node_modules/.cache/golem")).filter((name) => name.startsWith("dev-"));
  expect(sessions()).toHaveLength(1);
  const all = [running.child.pid, ...children, ...children.flatMap(pidsUnder)];
  running.child.kill(signal);
  await gone(...all);
  expect(sessions()).toEqual([]);
}

/** Its cache is in the project. */
function cached(source, files = {}) {
  return extension(source, { files: { "node_modules/.keep": "", ...files } });
}

describe.runIf(onLinux)("the process that stands by", () => {
  const noting = (name) => `import { appendFileSync } from "node:fs";\nappendFileSync("ran.log", "${name} ");\n`;

  test("runs no code until a save, then serves with each module's state shared, and ends at a SIGINT", async () => {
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
    await expectEndAfter("SIGINT", running, cwd);
  });

  test("is not used after a change to a setting, or to a package that it has loaded, and ends at a SIGKILL", async () => {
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
    await expectEndAfter("SIGKILL", running, cwd);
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

test("the cache is bounded from one command to the next", async () => {
  const cwd = cached(giving("data.version", 'import data from "./data.json";'));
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
