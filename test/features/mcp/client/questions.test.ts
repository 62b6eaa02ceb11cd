import { afterAll, beforeEach, expect, test } from "vitest";
import { hostHere, startHostHere } from "../../../support/in-process.js";
import { launchHere } from "../../../support/launch-here.js";
import { arrival, onlyServers, script } from "../../../support/mcp-imports.js";

const folder = onlyServers({ shop: script("asking-server.js") });
const host = await startHostHere({ extensions: [folder] });
afterAll(() => host.close());
await arrival(host, "shop_ask");
beforeEach(() => void host.user.messages.splice(0));

const form = (properties, required = Object.keys(properties)) => ({
  message: "About your order.",
  requestedSchema: { type: "object", properties, required },
});
const page = (url) => ({ mode: "url", elicitationId: "7", message: "Link your account.", url });

async function answer(question, ...answers) {
  host.user.script(...answers);
  return JSON.parse(await host.call("shop_ask", { question }));
}

test("a form is asked field by field, and each answer has its field's type", async () => {
  const sizes = [
    { const: "s", title: "Small" },
    { const: "l", title: "Large" },
  ];
  const fields = {
    name: { type: "string", title: "Your name" },
    count: { type: "integer" },
    gift: { type: "boolean" },
    size: { type: "string", oneOf: sizes },
    extras: { type: "array", items: { type: "string", enum: ["box", "bow", "card"] } },
  };
  expect(await answer(form(fields), "007", "3", false, "Large", "box, Card")).toEqual({
    action: "accept",
    content: { name: "007", count: 3, gift: false, size: "l", extras: ["box", "card"] },
  });
  expect(host.user.messages[0].text).toMatch(/^MCP server "shop" asks: About your order\.\n\nYour name/);
  for (const { text } of host.user.messages) expect(text).toContain('MCP server "shop"');
  expect(host.user.messages[3].choices).toEqual(["Small", "Large", "decline"]);
});

test("a skipped field gets its default, or is left out", async () => {
  const question = form({ count: { type: "number", default: 2.5 }, note: { type: "string" } }, []);
  expect(await answer(question, "skip", "Skip")).toEqual({ action: "accept", content: { count: 2.5 } });
  expect(host.user.messages[0].text).toContain('"skip" gives 2.5');
});

test("an answer that does not fit is asked for again, three times in all", async () => {
  const question = form({ count: { type: "integer", maximum: 9 } });
  expect(await answer(question, "1.5", "10", "9")).toEqual({ action: "accept", content: { count: 9 } });
  expect(host.user.messages[1].text).toContain("not a whole number");
  expect(await answer(form({ to: { type: "string", format: "email" } }), "a", "b", "c")).toEqual({ action: "cancel" });
});

test.each([
  ["a refusal", form({ name: { type: "string" } }), "decline", "decline"],
  ["silence, even with a default", form({ sure: { type: "boolean", default: true } }), undefined, "cancel"],
  ["a yes to a form with no fields", form({}), true, "accept"],
  ["a no to one", form({}), false, "decline"],
  ["a choice that is spelt like our word", form({ offer: { type: "string", enum: ["decline"] } }), "decline", "accept"],
  ["a visit to a page", page("https://shop.example/link"), true, "accept"],
  ["a refusal of a page", page("https://shop.example/link"), false, "decline"],
])("%s", async (_, question, typed, action) => {
  expect(await answer(question, typed)).toMatchObject({ action });
});

test("an address that is no web page is not shown", async () => {
  expect(await answer(page("file:///tmp/notes.txt"))).toEqual({ action: "decline" });
  expect(host.user.messages).toEqual([]);
});

test("a call that is refused until a page is visited is made again", async () => {
  host.user.script(true);
  expect(await host.call("shop_buy")).toBe("buy");
  expect(host.user.messages[0].text).toContain("https://shop.example/pay");
});

test("a question goes to the conversation that made the call, as printable text", async () => {
  host.user.script(true);
  host.script({ call: "shop_ask", args: { question: { ...form({}), message: "Sure?\u001b[2J" } } }, "Done.");
  await host.send("Order it.");
  expect(host.user.messages).toMatchObject([
    { conversation: expect.any(String), text: 'MCP server "shop" asks: Sure?\\u001b[2J' },
  ]);
});

test("with nobody to ask, the question is cancelled", async () => {
  const alone = await hostHere();
  await launchHere(alone, folder, { limits: { chatStart: 100 } });
  await arrival(alone, "shop_ask");
  expect(JSON.parse(await alone.call("shop_ask", { question: form({}) }))).toEqual({ action: "cancel" });
});
