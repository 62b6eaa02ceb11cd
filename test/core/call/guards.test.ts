import { tool, toolset } from "golem-agent-sdk";
import { expect, test } from "vitest";
import { hostHere } from "../../support/in-process.js";
import { apiExtension, documentOf } from "../../support/openapi.js";
import { extension, withPackages } from "../../support/project.js";
import { post } from "../../support/running.js";

test("a key that a tool lacks is refused to a model on every way in, and the tool does not run", async () => {
  const source = `import { tool, toolset } from "golem-agent-sdk";
import { z } from "zod";
let runs = 0;
const deleteMessages = (chat?: string) => ++runs;
export const tools = toolset({
  deleteMessages,
  withZod: tool({ input: z.object({ where: z.object({ chat: z.string().optional() }) }), run: () => ++runs }),
  hidden: toolset({ wipe: deleteMessages }, { search: "shop" }),
}, { middleware: [(call, next) => next(call)] });`;
  const host = await hostHere(withPackages(extension(source), ["zod"]));
  const before = { before: "2020" };
  expect(await host.callAsModel("deleteMessages", before)).toBe(
    "error: invalid arguments for deleteMessages: before is not an argument. The arguments here are chat",
  );
  expect(await host.callAsModel("withZod", { where: before })).toContain("where.before is not an argument");
  expect(await host.callAsModel("shop_call", { name: "hidden_wipe", ...before })).toContain(
    "before is not an argument",
  );
  expect(await host.call("deleteMessages", before)).toBe(1);
});

test("an approval shows all that will run", async () => {
  const source = `import { tool } from "golem-agent-sdk";
import { z } from "zod";
class Money { currency = "EUR"; #cents: number; constructor(cents: number) { this.#cents = cents; } }
const input = z.object({
  match: z.string().transform((text) => new RegExp(text, "i")).optional(),
  price: z.number().transform((cents) => new Money(cents)).optional(),
  note: z.string().optional(),
});
export const tools = { act: tool({ input, permission: "ask", streams: { stdin: "optional" }, run() {} }) };`;
  const host = await hostHere(withPackages(extension(source), ["zod"]));
  const shown = async (args) => {
    await host.callAsModel("act", args);
    return /^Arguments: (.*)$/m.exec(host.user.messages.at(-1).text)[1];
  };
  expect(await shown({ match: ".*" })).toBe('{ match: /.*/i }, made from {"match":".*"}');
  expect(await shown({ price: 900 })).toBe(`{ price: Money { currency: 'EUR' } }, made from {"price":900}`);
  expect(await shown({ stdin: "rm -rf ~\n" })).toBe(String.raw`{}, with stdin: "rm -rf ~\n"`);
  expect(await shown({ note: "é a\u034fb\ufe0f\u3164\u2800\u00a0\u{e0041}" })).toBe(
    String.raw`{"note":"é a\u034fb\ufe0f\u3164\u2800\u00a0\udb40\udc41"}`,
  );
});

const SHOP = `import { toolset } from "golem-agent-sdk";
export const tools = toolset({ wipe: () => "wiped" }, { search: "shop" });`;

test.each(["shop_*", "shop_call", "shop_wipe", "*_call"])("deny %j covers a tool behind that search", async (rule) => {
  const cwd = extension(SHOP, { golem: { permissions: { deny: [rule] } } });
  const host = await hostHere(cwd);
  expect(host.output(), "the rule matches a tool").toBe("");
  expect((await post(host, "/v1/tools/wipe", {})).error.message).toContain("wipe was denied");
});

test("ask and deny take an operation's own id, and allow takes only a name that no other tool has", async () => {
  const document = documentOf({
    deleteRecordings: ["delete", "/a"],
    "issues/close": ["put", "/b"],
    send: ["post", "/c"],
  });
  const permissions = { mode: "ask", allow: ["api_delete*", "send"], ask: ["deleteRecordings"], deny: ["issues/*"] };
  const host = await hostHere(apiExtension(document, {}, { golem: { permissions } }));
  for (const name of ["api_deleteRecordings", "api_send"])
    expect(await host.callAsModel(name)).toContain("needs approval");
  expect(host.registrations()[0].tools.map(({ name }) => name)).toEqual(["api_deleteRecordings", "api_send"]);
  expect(host.output().match(/the rule .*/g)).toEqual([
    'the rule "send" in golem.permissions.allow matches no tool. Did you mean "api_send"?',
  ]);
});

test("remove takes a group at any depth", async () => {
  const one = () => tool({ input: { type: "object" }, run() {} });
  const set = toolset({ shop: { stock: { show: one(), add: one() }, stockist: one() } });
  await set.remove("shop_stock");
  expect(set.names()).toEqual(["shop_stockist"]);
});
