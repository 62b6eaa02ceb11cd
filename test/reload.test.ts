import { existsSync, readdirSync, readFileSync, renameSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { freePort } from "./support/free-port.js";
import { extension, golem, temporaryFolder, write } from "./support/project.js";
import { childrenOf, dev, eventually, gone, isAlive } from "./support/running.js";

/** Many times what it takes to begin a reload: after it, one has begun or none will. */
const NO_RELOAD_MS = 1000;
const onLinux = process.platform === "linux";

const giving = (expression, top = "") => `${top}\nexport const tools = { value: () => ${expression} };`;
const becomes = (say, text) => eventually(async () => expect(await say("value")).toBe(text));
const count = (text, part) => text.split(part).length - 1;

const pidsUnder = (pid) => childrenOf(pid).map((child) => child.pid);

/** Only the answer to `preload` is a list. */
const TELLS_OF_STANDBY = `const send = process.send?.bind(process);
if (send) process.send = (message, ...rest) => {
  const result = send(message, ...rest);
  if (Array.isArray(message.r)) console.log("standing by as " + process.pid);
  return result;
};`;

/** `nextStandby` waits until one more process has told `golem dev` that it stands by, and gives its id. */
async function devWithStandby(cwd) {
  const preload = join(write(temporaryFolder(), { "tell.cjs": TELLS_OF_STANDBY }), "tell.cjs");
  const running = await dev(cwd, [], { env: { NODE_OPTIONS: `--require ${preload}` } });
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

  test("a save works after it or the compiler was killed, and after the cache was deleted", async () => {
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
    expect(running.printed()).not.toMatch(/failed|exited/);
  });

  test.for(["it", "the compiler"])("a save works when %s is killed just as it is given the work", async (victim) => {
    const cwd = cached(giving("1"));
    const running = await devWithStandby(cwd);
    const standby = await running.nextStandby();
    const compiler = childrenOf(running.child.pid).find(({ command }) => command.includes("compiler.js")).pid;
    const pid = victim === "it" ? standby : compiler;
    process.kill(pid, "SIGSTOP");
    write(cwd, { "index.ts": giving("2") });
    await sleep(NO_RELOAD_MS);
    process.kill(pid, "SIGKILL");
    await becomes(running.say, "2");
    expect(running.printed()).not.toMatch(/failed|exited/);
  });
});

describe("what is watched", () => {
  test("a file in a dot-folder, one named by a URL, and a folder that is made anew", async () => {
    const top = `import { readFileSync } from "node:fs";
import { word } from "./.generated/word.js";
const prompt = readFileSync(new URL("./prompts/main.txt", import.meta.url), "utf8");`;
    const cwd = extension(giving("word + prompt", top), {
      files: { ".generated/word.ts": 'export const word = "a";', "prompts/main.txt": "1" },
    });
    const { say, shows } = await dev(cwd);
    write(cwd, { ".generated/word.ts": 'export const word = "b";' });
    await shows("reloaded");
    await becomes(say, "b1");
    // As an editor saves.
    renameSync(join(write(cwd, { "prompts/main.tmp": "2" }), "prompts/main.tmp"), join(cwd, "prompts/main.txt"));
    await becomes(say, "b2");
    rmSync(join(cwd, ".generated"), { recursive: true });
    write(cwd, { ".generated/word.ts": 'export const word = "c";' });
    await becomes(say, "c2");
    write(cwd, { ".generated/word.ts": 'export const word = "d";' });
    await becomes(say, "d2");
  });

  test("a missing import is mended by making its folder and file, also at the first start", async () => {
    const cwd = extension(giving("word", 'import { word } from "./lib/deep/word.js";'));
    const { say, shows } = await dev(cwd, ["--ui"], { until: "Save a fix" });
    write(cwd, { "lib/deep/word.ts": 'export const word = "here";' });
    await shows("ready: value");
    expect(await say("value")).toBe("here");
  });

  test("a named file that is missing is watched for, and a named log is not", async () => {
    const top = `import { readFileSync } from "node:fs";
const prompt = readFileSync(new URL("./prompt.txt", import.meta.url), "utf8");
export const forLibrary = new URL("./app.log", import.meta.url);`;
    const cwd = extension(giving("prompt", top));
    const { say, shows, printed } = await dev(cwd, ["--ui"], { until: "Save a fix" });
    write(cwd, { "prompt.txt": "here" });
    await shows("ready: value");
    expect(await say("value")).toBe("here");
    write(cwd, { "app.log": "a line" });
    await sleep(NO_RELOAD_MS);
    expect(printed()).not.toContain("reloaded");
  });

  test("a file that a tool writes causes no reload, and a prompt beside it does", async () => {
    const top = `import { readFileSync, writeFileSync } from "node:fs";
const notes = new URL("./notes.json", import.meta.url);
const file = new URL("./prompt.txt", import.meta.url);
const prompt = readFileSync(file, "utf8");`;
    const cwd = extension(giving('(writeFileSync(notes, "[1]"), prompt)', top), {
      files: { "notes.json": "[]", "prompt.txt": "a" },
    });
    const { say, printed } = await dev(cwd);
    await say("value");
    await sleep(NO_RELOAD_MS);
    expect(printed()).not.toContain("reloaded");
    write(cwd, { "prompt.txt": "b" });
    await becomes(say, "b");
  });

  test("a call's write causes no reload, however it is made, and a save of the same file does", async () => {
    const top = `import { execSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { writeFile as save } from "node:fs/promises";
import seed from "./seed.json";
const notes = readFileSync(new URL("./notes.txt", import.meta.url), "utf8");`;
    const writes = 'execSync("echo own > notes.txt"), save("seed.json", "2").then(() => notes + seed)';
    const cwd = extension(giving(`(${writes})`, top), { files: { "seed.json": "1", "notes.txt": "a" } });
    const { say, shows, printed } = await dev(cwd);
    expect(await say("value")).toBe("a1");
    await shows("notes.txt changed during a call");
    await shows("seed.json changed during a call");
    expect(printed()).not.toContain("reloaded");
    write(cwd, { "notes.txt": "b" });
    await shows("reloaded");
    expect(await say("value")).toBe("b2");
  });

  test("a module that writes a JSON file as it loads, and then throws, starts once", async () => {
    const top = `import { appendFileSync, writeFileSync } from "node:fs";
appendFileSync("starts.log", "x");
writeFileSync(new URL("./state.json", import.meta.url), JSON.stringify(Date.now()));
throw new Error("no luck");`;
    const cwd = extension(giving("1", top));
    // Without a terminal or the inspector, a first start that fails ends the command.
    const { child } = await dev(cwd, ["--ui"], { until: "Save a fix" });
    await sleep(2 * NO_RELOAD_MS);
    expect(readFileSync(join(cwd, "starts.log"), "utf8")).toBe("x");
    expect(isAlive(child.pid)).toBe(true);
  });

  test.runIf(onLinux)("data files and their folders take no watches", async () => {
    const data = Array.from({ length: 300 }, (_, index) => [`data/${index % 50}/${index}.json`, "{}"]);
    const { child } = await dev(extension(giving("1"), { files: Object.fromEntries(data) }));
    const info = readdirSync(`/proc/${child.pid}/fdinfo`).map((fd) =>
      existsSync(`/proc/${child.pid}/fdinfo/${fd}`) ? readFileSync(`/proc/${child.pid}/fdinfo/${fd}`, "utf8") : "",
    );
    // The project's folder, and the one above it, where a file of the folder's name would shadow its index.
    expect(count(info.join(""), "inotify wd:")).toBe(2);
  });

  test("a watcher's error is shown once, with its fix", async () => {
    const full = `require("node:fs").watch = () => {
  throw Object.assign(new Error("ENOSPC: System limit for number of file watchers reached"), { code: "ENOSPC" });
};`;
    const files = { "full.cjs": full, "lib/a.ts": "export const a = 1;" };
    const cwd = extension(giving("a", 'import { a } from "./lib/a.js";'), { files });
    const { printed } = await dev(cwd, [], { env: { NODE_OPTIONS: `--require ${join(cwd, "full.cjs")}` } });
    expect(count(printed(), "cannot watch for saves")).toBe(1);
    expect(printed()).toMatch(onLinux ? /System limit.*max_user_watches/ : /System limit/);
  });
});

describe("a fixed port", () => {
  const server = (port, version, listen) => `import { createServer } from "node:http";
import { once } from "node:events";
import { onStart } from "golem-agent-sdk";
const listen = () => once(createServer((_, response) => response.end("${version}")).listen(${port}, "127.0.0.1"), "listening");
${listen};
export const tools = { value: () => 1 };`;

  test("is taken over by the new version, when it listens in onStart", async () => {
    const port = await freePort();
    const cwd = extension(server(port, "v1", "onStart(listen)"));
    const { shows } = await dev(cwd);
    write(cwd, { "index.ts": server(port, "v2", "onStart(listen)") });
    await shows("reloaded");
    expect(await (await fetch(`http://127.0.0.1:${port}`)).text()).toBe("v2");
  });

  test("at the top of a module, the message says to use onStart", async () => {
    const port = await freePort();
    const cwd = extension(server(port, "v1", "await listen()"));
    const { shows } = await dev(cwd);
    write(cwd, { "index.ts": server(port, "v2", "await listen()") });
    await shows(/EADDRINUSE.*Listen in onStart\(\).*keeps serving/s);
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
    const { say, shows } = await dev(cwd);
    write(cwd, data(1));
    await becomes(say, "1");
    const late = say("late");
    await shows("begun");
    for (let version = 2; version <= 10; version++) {
      write(cwd, { "late.ts": `export const word = "v${version}";`, ...data(version) });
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
    for (let version = 1; version <= 7; version++) {
      // A generation that is only moments old is kept, since another start may be filling it.
      if (version === 7) await sleep(2100);
      expect((await golem(["call", "value"], { cwd: write(cwd, data(version)) })).stdout).toBe(String(version));
    }
    expect(bytesIn(join(cwd, "node_modules/.cache"))).toBeLessThan(4.5 * MB);
  });
});
