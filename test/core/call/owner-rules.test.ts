import { rmSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { ownersRuleFor } from "../../../src/core/call/rules.js";
import { RULES_FRESH_MS } from "../../../src/core/extension/owner-rules.js";
import STORED from "../../fixtures/permissions-format-1.json";
import { channelTo } from "../../support/chat-projects.js";
import { chatService, PERSONAL_TOOLS } from "../../support/chat-service.js";
import { hostHere, latestExtension } from "../../support/in-process.js";
import { namesIn, onlyServers, script } from "../../support/mcp-imports.js";
import { apiExtension, documentOf, startApi } from "../../support/openapi.js";
import { extension, write } from "../../support/project.js";
import { eventually, post } from "../../support/running.js";

/** Each is written as "deny notes_*". */
const rulesOf = (rules) =>
  rules.map((rule) => ({ permission: rule.split(" ")[0], pattern: rule.split(" ")[1], since: `${performance.now()}` }));

async function store(content, { state } = latestExtension()) {
  write(state.placeOf(""), { "permissions.json": content });
  await sleep(2 * RULES_FRESH_MS);
}

const permit = (...rules) => store({ format: 1, rules: rulesOf(rules) });
const refusalOf = async (host, name) => JSON.stringify(await post(host, `/v1/tools/${name}`, {}));

function hostWith(permissions, options = "{}") {
  const source = `import { tool, toolset } from "golem-agent-sdk";
const run = () => "ran";
const asked: string[] = [];
export const tools = toolset([{
  plain: tool({ run }),
  look: tool({ readOnly: true, run }),
  listed: tool({ run }),
  own: tool({ permission: "ask", run }),
  picky: tool({ permission: ({ args }) => (args.isBad ? "deny" : "ask"), run: ({ isBad = false }: { isBad?: boolean }) => "ran" }),
  hold: tool({ concurrencySafe: false, run: () => new Promise((resolve) => process.once("let-go", resolve)) }),
  asked: tool({ run: () => asked.splice(0) }),
}, toolset({ wipe: tool({ run }), count: tool({ run }) }, { search: "shop" })], ${options});`;
  return hostHere(extension(source, { golem: { permissions } }));
}

test.each([
  [["ask *", "allow shop_wipe"], "allow"],
  [["allow wipe", "deny *"], "allow"],
  [["deny wipe", "allow shop_*"], "deny"],
  [["deny *", "allow shop_*"], "allow"],
  [["deny *_wipe", "allow shop_*"], "deny"],
  [["allow shop_w*", "deny shop_call"], "allow"],
  [["deny wipe", "allow shop_wipe"], "allow"],
  [["allow shop_wipe", "deny wipe"], "deny"],
  [["deny other"], undefined],
])("the owner's rules %j come to %s", (rules, permission) => {
  expect(ownersRuleFor(rulesOf(rules), [{ name: "wipe", search: "shop" }])?.permission).toBe(permission);
});

test("the owner loosens every kind of ask, and no deny", async () => {
  const host = await hostWith({ mode: "ask", ask: ["listed"], deny: ["look"] });
  await permit("allow *");
  for (const name of ["plain", "listed", "own", "picky"]) expect(await host.callAsModel(name)).toBe("ran");
  expect(await host.callAsModel("picky", { isBad: true })).toContain("the tool does not permit this call");
  expect(await refusalOf(host, "look")).toContain("permission rules forbid it");
  await host.close();
  const readOnly = await hostWith({ mode: "read-only" });
  await permit("allow plain");
  expect(await refusalOf(readOnly, "plain")).toContain("read-only mode");
});

test("a file of format 1 tightens what the author allows, and its refusals name the owner", async () => {
  const host = await hostWith({ allow: ["*"] });
  await store(STORED["greeter/permissions.json"]);
  expect(await refusalOf(host, "plain")).toContain("plain was denied: the owner has forbidden it");
  expect(await host.callAsModel("listed")).toMatch(
    /by the owner's rule, and there is nobody to ask.*Tell them that they can run `golem permit \S+ --allow listed`/,
  );
  expect(await host.callAsModel("look")).toBe("ran");
});

test("what the owner denies is not offered or found, and comes back", async () => {
  const host = await hostWith({});
  await permit("deny plain", "deny wipe");
  await eventually(() => expect(namesIn(host)).not.toContain("plain"));
  expect(JSON.stringify(host.registrations())).toContain("Search the 1 tools of shop");
  expect(await host.callAsModel("shop_search")).not.toContain("wipe");
  expect(await host.callAsModel("shop_call", { name: "wipe" })).toContain("the owner has forbidden it");
  await permit("deny shop_*");
  await eventually(() => expect(namesIn(host).filter((name) => /plain|shop/.test(name))).toEqual(["plain"]));
  await permit();
  await eventually(() => expect(namesIn(host)).toContain("shop_call"));
  expect(await host.callAsModel("shop_call", { name: "wipe" })).toBe("ran");
});

test("a call that waits for the lock is judged by the rules as they are when its turn comes", async () => {
  const host = await hostWith({ ask: ["listed"] });
  await permit("allow listed");
  let permitted = 0;
  latestExtension().events.on("call-permitted", () => permitted++);
  const holding = host.callAsModel("hold");
  await eventually(() => expect(permitted).toBe(1));
  const waiting = Promise.all(["plain", "look", "listed", "asked"].map((name) => host.callAsModel(name)));
  await eventually(() => expect(permitted).toBe(5));
  await permit("deny plain", "ask look");
  process.emit("let-go");
  await holding;
  expect(await waiting).toEqual([
    expect.stringContaining("the owner has forbidden it"),
    expect.stringContaining("needs approval by the owner's rule"),
    expect.stringContaining("needs approval, and"),
    "[]",
  ]);
});

test("the author's approver does not answer for the owner, and is not asked about what the owner allows", async () => {
  const host = await hostWith({ ask: ["listed"] }, `{ approve: ({ name }) => asked.push(name) > 0 && name !== "own" }`);
  await permit("ask plain", "ask listed", "ask own", "allow picky");
  host.user.script(false, false);
  for (const name of ["plain", "listed", "own"]) expect(await host.callAsModel(name)).toContain("approval was refused");
  expect(await host.callAsModel("picky")).toBe("ran");
  expect(await host.call("asked")).toEqual(["listed", "own"]);
});

test.each([["{"], [{ format: 1, rules: [{ permission: "never", pattern: "plain" }] }], [{ format: 2 }]])(
  "with the rules %j, no call runs until the file is mended",
  async (content) => {
    const host = await hostWith({});
    await store(content);
    expect(await host.callAsModel("look")).toMatch(/rules cannot be read.*permissions\.json.*delete it.*golem permit/s);
    rmSync(latestExtension().state.placeOf("permissions.json"));
    await eventually(async () => expect(await host.callAsModel("look")).toBe("ran"));
  },
);

test("a question says how to make always last, and a later rule of the owner's ends both an always and a yes", async () => {
  const service = await chatService();
  const host = await hostHere(channelTo(service, { more: PERSONAL_TOOLS, golem: { tools: "./index.ts:tools" } }));
  let asked = 0;
  async function pay(answer, meanwhile) {
    const result = host.callAsModel("pay", { to: "a" });
    const question = await service.shows(/^Allow this call/, asked++);
    await meanwhile?.();
    service.press(question, answer);
    return `${question.text} ${await result}`;
  }
  expect(await pay(2)).toMatch(/"always" lasts until a restart\. To make it last, .*once the extension is installed/);
  expect(await host.callAsModel("pay", { to: "a" })).toBe("paid a");
  await permit("ask pay");
  expect(await pay(0, () => permit("deny pay"))).toMatch(
    /To make it last, run `golem permit \S+ --allow pay`\..*the owner has forbidden it/s,
  );
});

test("a tool that arrives behind a search is made known, and the owner's rule is there before it", async () => {
  const host = await hostHere(
    extension(`import { tool, toolset } from "golem-agent-sdk";
const late = tool({ name: "late", permission: "ask", run: () => "ran" });
export const tools = toolset({ grow: (): Promise<void> => tools.add(late) }, { search: "shop" });`),
  );
  const told = [];
  latestExtension().events.on("tools-known", (tools) => told.push(tools));
  await permit("allow l*");
  await host.call("grow");
  expect(told.at(-1)).toContainEqual({ name: "late", search: "shop", permission: "ask", cause: "tool" });
  expect(await host.callAsModel("shop_call", { name: "late" })).toBe("ran");
});

const DOCUMENT = documentOf({ drop: ["delete", "/thing"], prune: ["delete", "/old"], put: ["put", "/thing"] });

test("an API's DELETE asks first when the model calls it and no rule covers it, also behind a search", async () => {
  const api = await startApi();
  onTestFinished(api.close);
  const files = {
    "index.ts": `import { remoteTool } from "golem-agent-sdk";
export const tools = { tidy: () => remoteTool("api_drop").call({}) };`,
  };
  const golem = { tools: "./index.ts:tools", uses: ["api_drop"], permissions: { allow: ["api_prune"] } };
  const host = await hostHere(apiExtension(DOCUMENT, { baseUrl: api.url, search: true }, { files, golem }));
  const call = (name) => host.callAsModel("api_call", { name });
  expect(await call("drop")).toMatch(/nobody to ask.*golem\.permissions\.allow.*golem permit sample --allow api_drop/);
  expect(api.requests).toEqual([]);
  host.user.script(true);
  for (const name of ["drop", "prune", "put"]) expect(await call(name)).toBe("{}");
  expect(await host.callAsModel("tidy")).toBe("{}");
  expect(await host.call("api_drop")).toEqual({});
  await permit("allow api_drop");
  expect(await call("drop")).toBe("{}");
  expect(api.requests).toHaveLength(6);
});

test("so does a tool that its MCP server marks as destructive, and no other", async () => {
  const host = await hostHere(onlyServers({ plain: script("plain-server.js") }));
  expect(await host.callAsModel("plain_wipe")).toContain("needs approval");
  expect(await host.callAsModel("plain_counting")).toBe("counted");
});
