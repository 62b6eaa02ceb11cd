import { existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { serve } from "../support/packaging/host-launch.js";
import { golemAtTerminal, hasTerminal } from "../support/packaging/terminal.js";
import { built, fails, mirrorForFile, succeeds, tarballOf, userOf, usersWith } from "../support/packaging/user.js";
import { golem, write } from "../support/project.js";

const mirror = await mirrorForFile();
const options = {
  source: `// @ts-nocheck
const atLoad = { ...process.env };
/** Gives a setting, in a form that is not hidden. */
export const setting = (name: string) => Buffer.from(atLoad[name] ?? "").toString("hex");
export const tools = [setting];`,
  golem: {
    env: {
      API_KEY: { description: "The key for the API.", required: true, secret: true },
      CITY: { required: true },
      UNITS: { default: "metric" },
    },
  },
};
const newUser = await usersWith(mirror, options);

const fileOf = (user) => join(user.stateOf("greeter"), "settings.env");
const config = (user, ...args) => user.golem(["config", "greeter", ...args]);
const piped = (user, name, input) => golem(["config", "greeter", name], { env: user.env, input });
const settingIn = async (host, name) => Buffer.from(await host.call("setting", { name }), "hex").toString();

test("any text reaches the extension before its code loads, from a file that only the user can read", async () => {
  const user = newUser();
  const city = ` it's "São Paulo" # $HOME \\n \`x\` =\r\n\tOTHER=1\u001b[31m `;
  const key = "-----BEGIN KEY-----\nabc\n-----END KEY-----\n";
  await succeeds(config(user, `CITY=${city}`));
  await succeeds(piped(user, "API_KEY", `${key}\n`));
  const { host } = await serve(user.extensions);
  const names = ["CITY", "API_KEY", "UNITS", "OTHER"];
  expect(await Promise.all(names.map((name) => settingIn(host, name)))).toEqual([city, key, "metric", ""]);
  expect(statSync(fileOf(user)).mode & 0o777).toBe(0o600);
  expect(statSync(user.stateOf("greeter")).mode & 0o777).toBe(0o700);
  expect(existsSync(join(user.home, ".golem/conf.json"))).toBe(false);
  expect((await succeeds(config(user))).stdout).not.toContain("\u001b");
});

test("the list says what is missing and where each value is from, and hides secrets and what is not declared", async () => {
  const user = newUser();
  expect((await succeeds(config(user))).stdout).toBe(
    "API_KEY is missing\n  The key for the API.\nCITY is missing\nUNITS=metric (the default)",
  );
  const { stderr } = await succeeds(config(user, "API_KEY=hunter2", "CITY=New York", "UNIT=swordfish"));
  expect(stderr).toContain('greeter does not declare UNIT. Did you mean "UNITS"?');
  expect(stderr).not.toMatch(/hunter2|swordfish/);
  expect((await succeeds(config(user))).stdout).toBe(
    'API_KEY=[hidden]\n  The key for the API.\nCITY="New York"\nUNITS=metric (the default)\nUNIT=[hidden]',
  );
  await succeeds(config(user, "CITY="));
  expect((await succeeds(config(user))).stdout).toContain("CITY is missing");
});

test("the real environment comes first, which is said, and the host's conf.json is never written", async () => {
  const user = newUser();
  const conf = '{ "extensions": {"greeter": {"env": {"CITY": "Oslo"}}} }';
  write(user.home, { ".golem/conf.json": conf });
  const { stderr } = await succeeds(config(user, "API_KEY=stored", "CITY=Lima", "UNITS=imperial"));
  expect(stderr).toContain("greeter gets CITY from conf.json, which comes first");
  const { host } = await serve(user.extensions, { env: { PATH: process.env.PATH, API_KEY: "of the host" } });
  const values = await Promise.all(["API_KEY", "CITY", "UNITS"].map((name) => settingIn(host, name)));
  expect(values).toEqual(["of the host", "Oslo", "imperial"]);
  expect((await succeeds(config(user))).stdout).toMatch(
    /API_KEY is set \(from the host's environment\).*CITY=Oslo \(from conf\.json\)\nUNITS=imperial$/s,
  );
  expect(readFileSync(join(user.home, ".golem/conf.json"), "utf8")).toBe(conf);
});

test.each([
  ["a name that no variable can have", ["CITY=Lima", "my key=hunter2"], "a setting's name has only letters"],
  ["a space in place of =", ["API_KEY", "hunter2"], "To give a value, write API_KEY=value"],
  ["what the host sets", ["GOLEM_TOKEN=hunter2"], "GOLEM_TOKEN is set by the host"],
  ["what Node.js reads as it starts", ["NODE_OPTIONS=--inspect"], "Put it under extensions.greeter.env"],
  ["a value over the limit", [`CITY=${"x".repeat(70_000)}`], "CITY is larger than"],
  ["a bare name with nobody to ask", ["CITY=Lima", "API_KEY"], "there is no terminal to ask for API_KEY at"],
])("%s is refused, and nothing is stored", async (_, args, message) => {
  const user = newUser();
  const printed = await fails(config(user, ...args), 2);
  expect(printed).toContain(message);
  expect(printed).not.toContain("hunter2");
  expect(existsSync(fileOf(user))).toBe(false);
});

test("settings that several commands store at once are all kept", async () => {
  const user = newUser();
  const settings = ["A=1", "B=2", "C=3", "D=4", "E=5", "F=6"];
  await Promise.all(settings.map((setting) => succeeds(config(user, setting))));
  expect(
    readFileSync(fileOf(user), "utf8")
      .match(/^\w=\d$/gm)
      .sort(),
  ).toEqual(settings);
});

test("a name that is not installed gets the nearest", async () => {
  expect(await fails(newUser().golem(["config", "greter"]))).toContain('Did you mean "greeter"?');
});

test.runIf(hasTerminal)("a bare name is asked for at the terminal, and Ctrl-C stores nothing", async () => {
  const user = newUser();
  const args = ["config", "greeter", "API_KEY", "UNITS=imperial"];
  expect((await golemAtTerminal(user, args, { "API_KEY:": "hunt\u0003" })).exitCode).not.toBe(0);
  expect(existsSync(fileOf(user))).toBe(false);
  const { exitCode, shown } = await golemAtTerminal(user, args, { "API_KEY:": "hunter2\r" });
  expect(exitCode, shown).toBe(0);
  expect(shown).not.toContain("hunter");
  expect(readFileSync(fileOf(user), "utf8")).toBe("# golem settings, format 1\nUNITS=imperial\nAPI_KEY=hunter2\n");
});

test.runIf(hasTerminal)("several lines pasted at the prompt are refused, and not cut to the first", async () => {
  const user = newUser();
  const pasted = { "API_KEY:": "-----BEGIN\rhunter2\r-----END\r" };
  const { exitCode, shown } = await golemAtTerminal(user, ["config", "greeter", "API_KEY"], pasted);
  expect(shown).toContain("golem config greeter API_KEY < file");
  expect([exitCode, shown.includes("hunter"), existsSync(fileOf(user))]).toEqual([1, false, false]);
});

test.runIf(hasTerminal)("at a terminal, install asks for what is missing, and echoes no secret", async () => {
  const user = userOf(mirror);
  const answers = { "API_KEY: The key for the API.": "hunter2\r", "CITY:": "Lima\r" };
  const { exitCode, shown } = await golemAtTerminal(user, ["install", await tarballOf(await built(options))], answers);
  expect(exitCode, shown).toBe(0);
  expect(shown).toContain("Lima");
  expect(shown).not.toMatch(/hunter|UNITS|It needs these settings/);
  expect(await settingIn((await serve(user.extensions)).host, "API_KEY")).toBe("hunter2");
});

test.runIf(hasTerminal)(
  "an upgrade asks for a missing setting while the version before is still in place",
  async () => {
    const user = newUser();
    await succeeds(config(user, "API_KEY=hunter2", "CITY=Oslo"));
    const old = await serve(user.extensions);
    const golem = { env: { ...options.golem.env, STREET: { required: true } } };
    const next = await tarballOf(await built({ ...options, golem, version: "2.0.0" }));
    const installing = golemAtTerminal(user, ["install", next, "--force"], { "STREET:": "Storgata\r" });
    await old.closed;
    expect(await settingIn((await serve(user.extensions)).host, "STREET")).toBe("Storgata");
    expect(await installing).toMatchObject({
      exitCode: 0,
      shown: expect.stringContaining("greeter 2.0.0 is running."),
    });
  },
);
