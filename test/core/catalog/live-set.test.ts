import { expect, test } from "vitest";
import { fakeHost } from "../../support/fake-host.js";
import { hostHere, listHere, unchanging } from "../../support/in-process.js";
import { launchHere, mistakeOf } from "../../support/launch-here.js";
import { extension } from "../../support/project.js";
import { eventually, post } from "../../support/running.js";

const SOURCE = `import { tool, toolset } from "golem-agent-sdk";
let isOn = true;
const made = (name: string) => tool({ name, input: { type: "object" }, run: () => \`I am \${name}\` });
export const tools = toolset({
  lamp: tool({ enabled: () => isOn, run: () => "lit" }),
  turn(on: boolean) { isOn = on; },
  add: (name: string): Promise<void> => tools.add(made(name)),
  remove: (name: string): Promise<void> => tools.remove(name),
  async swap(from: string, to: string): Promise<void> { await Promise.all([tools.remove(from), tools.add(made(to))]); },
  names: (): string[][] => [tools.names(), tools.surface().map(({ name }) => name)],
});`;

const sample = unchanging(extension(SOURCE));

const FIRST = ["lamp", "turn", "add", "remove", "swap", "names"];
const namesIn = ({ tools }) => tools.map(({ name }) => name);

test("the host has a change by the time that add or remove resolves, and a disabled tool is hidden", async () => {
  const host = await hostHere(sample);
  await host.call("add", { name: "extra" });
  expect(await host.callAsModel("extra")).toBe("I am extra");
  const sorted = [...FIRST, "extra"].sort();
  expect(await host.call("names")).toEqual([sorted, sorted]);

  await host.call("remove", { name: "extra" });
  expect(namesIn(host.registrations()[0])).toEqual(FIRST);
  await expect(host.call("remove", { name: "lamb" })).rejects.toThrow(/not in the tool set.*"lamp"/);

  await host.call("turn", { on: false });
  expect(await post(host, "/v1/tools/lamp", {})).toMatchObject({ status: 503 });
  await eventually(() => expect(namesIn(host.registrations()[0])).not.toContain("lamp"));
  await host.call("turn", { on: true });
  await eventually(async () => expect(await host.callAsModel("lamp")).toBe("lit"));
});

test("when the host refuses a change, the author gets the error and the earlier set stands", async () => {
  const other = extension(`export const tools = { taken: () => "other" };`, { name: "other" });
  const host = await hostHere(sample, other);
  await host.call("add", { name: "extra" });
  await expect(host.call("swap", { from: "extra", to: "taken" })).rejects.toThrow(/409: tool "taken"/);
  expect((await host.call("names"))[0]).toEqual([...FIRST, "extra"].sort());
  expect(await host.callAsModel("extra")).toBe("I am extra");
  await expect(host.call("add", { name: "extra" })).rejects.toThrow('two tools are named "extra"');
});

test("a tool whose switching on is refused stays off, and holds up no later change", async () => {
  const other = extension(`export const tools = { lamp: () => "other" };`, { name: "other" });
  const host = await hostHere(extension(SOURCE.replace("isOn = true", "isOn = false")), other);
  await host.call("turn", { on: true });
  await eventually(() => expect(host.output()).toContain("lamp stays disabled"));
  await host.call("add", { name: "extra" });
  expect(await host.callAsModel("extra")).toBe("I am extra");
  expect((await host.call("names"))[0]).not.toContain("lamp");
});

test("a tool that is switched on beside a refused addition still arrives", async () => {
  const other = extension(`export const tools = { taken: () => "other" };`, { name: "other" });
  const source = SOURCE.replace("isOn = true", "isOn = false").replace(
    "=> tools.add(",
    "=> (isOn = true) && tools.add(",
  );
  const host = await hostHere(extension(source), other);
  await expect(host.call("add", { name: "taken" })).rejects.toThrow("409");
  await eventually(async () => expect(await host.callAsModel("lamp")).toBe("lit"));
});

test("changes made together are one registration", async () => {
  const host = await fakeHost();
  await launchHere(host, sample);
  const url = host.registered[0].callback_url;
  expect(await post(host, "/v1/tools/swap", { from: "lamp", to: "torch" }, { url })).toMatchObject({ status: 200 });
  expect(host.registered.map(namesIn)).toEqual([FIRST, [...FIRST.slice(1), "torch"]]);
});

test("a clash between a group and a tool is refused at start", async () => {
  const cwd = extension("export const tools = { stock: { show: () => 1 },\n  stock_show: () => 2 };");
  expect(await mistakeOf(listHere(cwd))).toMatch(/two tools are named "stock_show".*:1.*:2/);
});

const DESCRIBED = `import { onStart, tool } from "golem-agent-sdk";
let describe: () => unknown = () => "before the hooks";
onStart(() => { describe = () => "after the hooks"; });
export const tools = {
  lamp: tool({ description: () => describe() as string, run: () => "lit" }),
  say(text: string, times = 1) { describe = () => text.repeat(times); },
  fail() { describe = () => { throw new Error("no words"); }; },
};`;

const described = unchanging(extension(DESCRIBED));

test("a description that is a function is asked after the start hooks, and a change reaches the host", async () => {
  const host = await hostHere(described);
  const description = () => host.registrations()[0].tools[0].description;
  expect([(await listHere(described)).tools.lamp.description, description()]).toEqual([
    "before the hooks",
    "after the hooks",
  ]);
  await host.call("say", { text: "It is dark." });
  await eventually(() => expect(description()).toBe("It is dark."));
});

test.for([
  { call: ["fail"], warning: "the `description` of lamp failed: no words" },
  { call: ["say", { text: "x", times: 2 ** 21 }], warning: "1 MiB" },
])("a description that fails keeps its last text until it works again: $warning", async ({ call, warning }) => {
  const host = await hostHere(described);
  const description = () => host.registrations()[0].tools[0].description;
  await host.call(...call);
  await eventually(() => expect(host.output()).toContain(warning));
  expect([description(), await host.call("lamp")]).toEqual(["after the hooks", "lit"]);
  await host.call("say", { text: "Mended." });
  await eventually(() => expect(description()).toBe("Mended."));
});
