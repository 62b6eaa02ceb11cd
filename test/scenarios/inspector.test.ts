import { readFileSync } from "node:fs";
import { join } from "node:path";
import { request } from "undici";
import { expect, test } from "vitest";
import { inspector } from "../support/inspector.js";
import { API_KEY, samples } from "../support/inspector-samples.js";
import { extension, golem, write } from "../support/project.js";
import { eventually } from "../support/running.js";

test("turns, calls, questions and settings, as the page is told of them", { timeout: 120_000 }, async () => {
  const { trips, rates } = samples();
  const { follow, post, get, at, say, shows } = await inspector(trips, [".", rates, "--model", "scripted:demo"]);
  const feed = await follow();
  const call = async (name, args = {}) => (await post("calls", { name, args: JSON.stringify(args) })).id;

  // A turn that a channel posts, with a call into another extension.
  await say("trains");
  const turn = await feed.step({ kind: "turn", source: "test", status: "done" });
  const [asked, found, answered] = feed.under(turn);
  expect([asked.name, found.name, answered.name]).toEqual(["scripted:demo", "find_trains", "scripted:demo"]);
  expect(await feed.step({ parent: found.id, status: "done" })).toMatchObject({
    name: "convert_price",
    source: "rates",
    input: '{"amount":31,"to":"GBP"}',
    output: "26.35",
  });
  await eventually(async () =>
    expect(await get(`steps/${found.id}`)).toMatchObject({
      input: '{"from":"Lisbon","to":"Porto","currency":"gbp","max_changes":"0","class":""}',
      repairs: expect.arrayContaining([
        { isDropped: false, text: 'maxChanges came as "max_changes", and was renamed' },
        { isDropped: true, text: 'find_trains has no argument "class". It was dropped.' },
      ]),
      permission: "allowed",
      ranWith: '{"from":"Lisbon","to":"Porto","currency":"GBP","maxChanges":0}',
      logs: [{ text: 'searching {"from":"Lisbon","to":"Porto","maxChanges":0}' }, { text: "found 1 train" }],
      output: '[{"train":"AP 131","leaves":"09:39","price":26.35,"currency":"GBP"}]',
    }),
  );

  // A request is what the provider got, also once the conversation has gone on.
  const mirrored = await post("turns", { conversation: "other", text: "first", model: "scripted:mirror" });
  await feed.step({
    id: (await post("turns", { conversation: "other", text: "second", model: null })).id,
    status: "done",
  });
  const request = await get(`steps/${feed.under(mirrored)[0].id}`);
  expect(request.input).toBe((await get(`steps/${mirrored.id}`)).output);
  expect(JSON.parse(request.input).messages.at(-1)).toEqual({ role: "user", content: "first" });
  await feed.step({ kind: "model", name: "built-in" });

  const late = await call("delay", { train: "x" });
  const line =
    readFileSync(join(trips, "index.ts"), "utf8")
      .split("\n")
      .findIndex((text) => text.includes("the fault")) + 1;
  await eventually(async () =>
    expect((await get(`steps/${late}`)).stack).toMatch(new RegExp(`\\n +at delay \\(.*index\\.ts:${line}:`)),
  );

  // An approval and a question, with no terminal.
  await post("turns", { conversation: "booking", text: "book", model: "scripted:demo" });
  const approval = await feed.step({ name: "approve", status: "waiting" });
  expect(await post(`steps/${approval.id}/answer`, { answer: 7 })).toMatchObject({ status: 400 });
  await post(`steps/${approval.id}/answer`, { answer: approval.choices.indexOf("always") });
  expect(await post(`steps/${approval.id}/answer`, { answer: 1 })).toMatchObject({ status: 409 });
  const seat = await feed.step({ name: "ask", status: "waiting", parent: approval.parent });
  await post(`steps/${seat.id}/answer`, { answer: 1 });
  await feed.step({ kind: "turn", name: "booking", output: "Booked 1 on AP 131: aisle" });
  expect(await get(`steps/${approval.parent}`)).toMatchObject({
    permission: "approved",
    waits: [{ waitedFor: "approval" }],
  });
  const again = await post(`steps/${approval.parent}/again`);
  await post(`steps/${(await feed.step({ parent: again.id, name: "ask" })).id}/answer`);
  await feed.step({ id: again.id, output: "Booked 1 on AP 131: undefined" });

  // The saved conversation replays, with its answers.
  const saving = { conversation: "booking", name: "a-booking" };
  const { file, command } = await post("recordings", saving);
  expect(file).toBe("test/recordings/a-booking.json");
  expect(command).toBe(`golem replay ${file} --dir . --dir ../rates`);
  expect(await post("recordings", saving)).toEqual({ status: 409, error: `${file} exists already.` });
  expect(await post("recordings", { ...saving, name: "../../package" })).toMatchObject({ status: 400 });
  expect(await golem(command.split(" ").slice(1), { cwd: trips })).toMatchObject({ exitCode: 0 });

  // Cancelling reaches the tool, and withdraws its question.
  const download = await call("download");
  await eventually(() =>
    expect(feed.steps.get(download).progress).toEqual({ done: 3, total: 10, message: "Portugal" }),
  );
  await post(`steps/${download}/cancel`);
  await feed.step({ id: download, status: "cancelled" });
  await shows("download stopped");
  const greeting = await post("turns", { conversation: "stop", text: "greet" });
  const name = await feed.step({ input: "What is your name?", status: "waiting" });
  await post(`steps/${greeting.id}/cancel`);
  await feed.step({ id: greeting.id, status: "cancelled" });
  await feed.step({ id: name.id, status: "cancelled" });

  const map = await call("route_map", { to: "Porto" });
  await eventually(() => expect(feed.steps.get(map).files).toMatchObject([{ isImage: true }]));
  const image = await fetch(at(`api/steps/${map}/files/0`));
  expect([image.headers.get("content-type"), (await image.text()).slice(1, 4)]).toEqual(["image/png", "PNG"]);
  expect((await fetch(at(`api/steps/${map}/files/1`))).status).toBe(404);

  const leak = await post("turns", { conversation: `hook:${API_KEY}`, text: "leak" });
  await feed.step({ id: leak.id, output: '{"key":"[secret]"}' });
  await eventually(async () => expect((await get("output/trips/0")).lines).toContain("key [secret]"));
  const details = await Promise.all([...feed.steps.keys()].map((id) => get(`steps/${id}`)));
  expect(JSON.stringify(details) + feed.text).not.toMatch(new RegExp(`${API_KEY}|pass-word|who-knows`));
  expect(feed.session.extensions[0].settings.map(({ name, value, source }) => [name, value, source])).toEqual([
    ["TRAINS_API_KEY", undefined, ".env"],
    ["REGION", "iberia", "default"],
    ["DATABASE_URL", "postgres://app:[secret]@127.0.0.1/trips", ".env"],
    ["CACHE_DIR", undefined, "unset"],
    ["UNDECLARED", undefined, ".env"],
  ]);
});

test("an extension that is broken from the start, is mended, and crashes in a nested call", async () => {
  const folder = extension("export const tools = [nothing;");
  const { follow, post, get } = await inspector(folder);
  const feed = await follow();
  const is = (fields) => eventually(() => expect(feed.session.extensions[0]).toMatchObject(fields));
  await is({ state: "broken", isServing: false, problem: expect.stringContaining("index.ts:1") });

  write(folder, {
    "index.ts": `import { tool, toolset } from "golem-agent-sdk";
      const die = tool({ run: function die() { process.exit(3); } });
      /** Dies. */ function outer() { return die.call(); }
      /** Is found. */ function hidden(count: number) { return count; }
      /** Takes anything. */ function loose(thing) { return thing; }
      export const tools = [die, outer, loose, toolset([hidden], { search: "kit" })];`,
  });
  await is({ state: "running", toolCount: 5 });
  expect(feed.session.extensions[0].problem).toBeUndefined();
  const warningsOf = async (name) => (await get(`tools/${name}`)).warnings;
  expect(await warningsOf("loose")).toEqual([expect.stringContaining('"thing"')]);
  expect(await warningsOf("die")).toEqual([expect.stringContaining("no description")]);
  expect(await warningsOf("outer")).toEqual([]);

  const searched = await post("calls", { name: "kit_call", args: '{"name":"hidden","arguments":{"count":2}}' });
  await feed.step({ id: searched.id, name: "hidden", output: "2" });
  await feed.step({ id: (await post(`steps/${searched.id}/again`)).id, name: "hidden", output: "2" });

  const { id } = await post("calls", { name: "outer", args: "" });
  await feed.step({ id, status: "crashed" });
  await feed.step({ parent: id, name: "die", status: "crashed", output: "sample exited with status 3" });
  await eventually(() => expect(feed.text).toContain('"problem":"process.exit(3) was called in die"'));
});

const SOURCE = `let count = 0;
/** Counts its calls. */ export function next() { return ++count; }
export const tools = [next];`;

test("only its own page, with the token of this run, is answered", async () => {
  const { address, at, say, url, printed, child } = await inspector(extension(SOURCE), [], { stdin: "ignore" });
  const status = async (target, options = {}) => {
    const { statusCode, body } = await request(target, options);
    await body.dump();
    return statusCode;
  };
  const call = { method: "POST", body: JSON.stringify({ name: "next", args: "{}" }) };
  const hostToken = /GOLEM_TOKEN=(\S+)/.exec(printed())[1];
  expect(address.hostname).toBe("127.0.0.1");

  for (const query of ["", "?token=", "?token=wrong", `?token=${hostToken}`, `${address.search}0`]) {
    for (const path of ["", "page.js", "api/feed", "api/tools", "api/output/sample/0"])
      expect(await status(`${address.origin}/${path}${query}`), path + query).toBe(401);
    expect(await status(`${address.origin}/api/calls${query}`, call)).toBe(401);
  }
  const foreign = [
    { host: "rebound.example" },
    { host: "localhost.example" },
    { origin: "null" },
    { origin: url },
    { origin: "https://example.com" },
  ];
  for (const headers of foreign) {
    expect(await status(address, { headers }), JSON.stringify(headers)).toBe(403);
    expect(await status(at("api/calls"), { ...call, headers })).toBe(403);
  }
  expect(await status(at("api/calls"))).toBe(404);
  expect(await status(at("..%2Fpackage.json"))).toBe(404);
  expect(await status(at("api/steps/%E0"))).toBe(400);
  expect(await status(at("api/calls"), { method: "POST", body: "[" })).toBe(400);
  expect(
    await status(at("api/calls"), {
      method: "POST",
      body: JSON.stringify({ name: "next", args: " ".repeat(1024 * 1024 + 1) }),
    }),
  ).toBe(413);
  expect(await status(at("api/turns"), { method: "POST", body: '{"conversation":"a","text":"b","model":"c"}' })).toBe(
    400,
  );
  // None of those ran it.
  expect(await say("next")).toBe("1");
  expect(await status(at("api/calls"), { ...call, headers: { origin: address.origin } })).toBe(200);

  const page = await fetch(address);
  expect(page.status).toBe(200);
  expect(page.headers.get("content-security-policy")).toMatch(
    /^default-src 'none'; script-src 'self';.*frame-ancestors 'none'/,
  );
  expect(page.headers.get("content-security-policy")).not.toContain("unsafe");

  // With a feed still open.
  await fetch(at("api/feed"));
  child.kill("SIGINT");
  expect((await child).exitCode).toBe(0);
});

test("a save outdates the recorded calls of its own extension, and of those that may call it", async () => {
  const { trips, rates } = samples();
  const { post, get, follow, shows } = await inspector(trips, [".", rates]);
  const feed = await follow();
  const save = async (folder, name) => {
    write(folder, { "index.ts": `${readFileSync(join(folder, "index.ts"), "utf8")}\n` });
    await shows(`[${name}] reloaded`);
  };
  const say = async (text) => feed.step({ id: (await post("turns", { conversation: "a", text })).id, status: "done" });
  const isOutdated = (tools) =>
    eventually(async () => expect((await get("omissions/a"))[0]).toContain(`Calls to ${tools} were made before`));
  await say("convert_price 1 GBP");
  await say("echo one");
  await save(trips, "trips");
  await isOutdated("echo");
  await say("leak");
  await save(rates, "rates");
  await isOutdated("convert_price, echo and leak");
});
