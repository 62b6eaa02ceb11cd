import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { inspector } from "../support/inspector.js";
import { MARKUP, samples } from "../support/inspector-samples.js";
import { extension, write } from "../support/project.js";
import { eventually } from "../support/running.js";
import { goTo, open, pickTool, say, shows } from "./browser.js";

async function openSamples(...flags) {
  const { trips, rates } = samples();
  const running = await inspector(trips, [".", rates, ...flags]);
  const page = await open(running.address);
  const json = page.getByLabel("Arguments as JSON");
  const field = (label) => page.getByLabel(label, { exact: true });
  const holds = (value) => eventually(async () => expect(JSON.parse(await json.inputValue())).toEqual(value));
  const hasValue = (locator, value) => eventually(async () => expect(await locator.inputValue()).toBe(value));
  return { ...running, trips, page, json, field, holds, hasValue, main: page.getByRole("main") };
}

test("the form and the JSON are kept in step, and a run can be cancelled, repeated and edited", async () => {
  const { page, main, json, field, holds, hasValue } = await openSamples();
  await pickTool(page, "book");
  await field("train").pressSequentially("AP 131");
  await page.getByRole("button", { name: "Add to travellers" }).click();
  await field("travellers[0].name").fill("A");
  await field("travellers[0].age").pressSequentially("-1.50");
  await field("The form of payment").selectOption("kind: voucher");
  await field("payment.code").fill("FREE");
  await field("flexible").selectOption("true");
  await field("notes").pressSequentially('{"a": "b"}');
  await holds({
    ...{ train: "AP 131", travellers: [{ name: "A", age: -1.5 }], payment: { kind: "voucher", code: "FREE" } },
    ...{ flexible: true, notes: { a: "b" } },
  });

  // What no field can hold, or JavaScript would round, is still there after an edit in the form.
  await json.fill(
    '{"travellers":[{"age":9007199254740993},{"name":7}],"payment":{"kind":"card","last4":"42"},"odd":1}',
  );
  await hasValue(field("payment.last4"), "42");
  await hasValue(field("train"), "");
  await field("train").fill("IC");
  await eventually(async () =>
    expect((await json.inputValue()).replace(/\s/g, "")).toBe(
      '{"travellers":[{"age":9007199254740993},{"name":7}],"payment":{"kind":"card","last4":"42"},"odd":1,"train":"IC"}',
    ),
  );
  await page.getByRole("button", { name: "Remove travellers[0]" }).click();
  await hasValue(field("travellers[0].name"), "7");
  await json.fill('{"train":');
  await shows(main, "The form waits until this is mended");
  expect(await field("train").isDisabled()).toBe(true);

  await pickTool(page, "download");
  await page.getByRole("button", { name: "Run", exact: true }).click();
  await shows(main, /3 of 10\s+Portugal/);
  await page.getByRole("button", { name: "Cancel" }).click();
  await shows(main, "the caller cancelled the call");

  await pickTool(page, "route_map");
  await field("to").fill("Porto");
  await page.keyboard.press("Control+Enter");
  await eventually(async () => expect(await main.getByRole("img").evaluate((image) => image.naturalWidth)).toBe(160));
  await field("to").fill("Faro");
  await page.getByRole("link", { name: "Open in the timeline" }).click();
  await page.getByRole("button", { name: "Run again" }).click();
  await page
    .getByRole("treeitem", { name: /^route_map/ })
    .nth(1)
    .waitFor();
  await page.getByRole("button", { name: "Edit and run" }).click();
  await hasValue(field("to"), "Porto");
});

test("a broken save shows at once, and neither it nor a reload loses what was typed", async () => {
  const { page, main, trips, field, hasValue } = await openSamples();
  const source = readFileSync(join(trips, "index.ts"), "utf8");
  await field("Message").fill("half a thought");
  await pickTool(page, "find_trains");
  await field("from").pressSequentially("Lis");
  write(trips, { "index.ts": `${source}\nconst = 1;` });
  await shows(page.getByRole("alert"), /trips did not start.*keeps serving.*index\.ts:\d+/s);
  write(trips, {
    "index.ts": source
      .replace("cheapest first", "fastest first")
      .replace("maxChanges = 1", "maxChanges = 1, via?: string"),
  });
  await shows(main, /fastest first.*via string/s);
  await page.getByRole("alert").waitFor({ state: "detached" });
  // The field has kept the focus too.
  await page.keyboard.type("bon");
  await hasValue(field("from"), "Lisbon");
  await page.reload();
  await hasValue(field("from"), "Lisbon");
  await goTo(page, "Chat");
  await hasValue(field("Message"), "half a thought");
});

test("chat: models, conversations, a question and a saved test, and all the rest by keyboard", async () => {
  const { page, main, trips, field, say: sayByChannel } = await openSamples();
  const { keyboard } = page;
  await say(page, "greet");
  await field("Your answer").fill("Golem");
  await keyboard.press("Enter");
  await shows(page.getByRole("log"), /One question first\..*What is your name\? Golem.*Hello, Golem/s);

  await page.getByRole("button", { name: "New conversation" }).click();
  await field("Provider").selectOption("scripted");
  await field("Message").fill("trains please");
  await keyboard.press("Enter");
  await shows(page.getByRole("alert"), "Type the name of a model");
  await field("Model").fill("demo");
  await field("Message").press("Enter");
  await shows(main, "costs £26.35");
  expect(await page.getByRole("log").innerText()).not.toContain("Golem");
  await page.getByRole("button", { name: "Save as test" }).click();
  await keyboard.press("Enter");
  await shows(page.getByRole("dialog"), "golem replay");
  const { turns } = JSON.parse(readFileSync(join(trips, "test/recordings/trains-please.json"), "utf8"));
  expect(turns.map(({ user }) => user)).toEqual(["trains please"]);
  await keyboard.press("Escape");

  await sayByChannel("delay train=IC");
  await field("Conversation").selectOption("test: delay train=IC");
  await shows(main, "This conversation is from test");

  await page.getByRole("log").focus();
  await keyboard.press("2");
  await page.getByRole("tree").waitFor();
  await keyboard.press("/");
  await keyboard.type("convert_price");
  await eventually(async () => expect(await page.getByRole("treeitem").count()).toBe(3));
  await keyboard.press("ArrowDown");
  await shows(page.getByRole("region", { name: "Details" }), /^Turn/);
  await keyboard.press("End");
  await shows(page.getByRole("region", { name: "Details" }), /find_trains sent.*It returned.*26\.35/s);
  await keyboard.press("Home");
  await shows(page.getByRole("region", { name: "Details" }), /^Turn/);
  await keyboard.press("ArrowLeft");
  await eventually(async () => expect(await page.getByRole("treeitem").count()).toBe(1));
  await keyboard.press("3");
  await page.getByRole("listbox").waitFor();
  await keyboard.press("/");
  await keyboard.type("how late");
  await eventually(async () => expect(await page.getByRole("option").count()).toBe(1));
  await keyboard.press("Enter");
  await page.getByRole("heading", { name: "delay" }).waitFor();
});

test("text from a tool, a model or an extension that joined is never markup", async () => {
  const { page, main, url, printed } = await openSamples();
  const tools = [
    {
      name: "snake",
      description: MARKUP,
      parameters: { type: "object", properties: { [MARKUP]: { enum: [MARKUP], description: MARKUP } } },
    },
  ];
  await fetch(`${url}/v1/extensions/register`, {
    method: "POST",
    headers: { authorization: `Bearer ${/GOLEM_TOKEN=(\S+)/.exec(printed())[1]}` },
    body: JSON.stringify({ name: `py ${MARKUP}`, callback_url: url, tools }),
  });
  const isPlain = async () => {
    await shows(main, MARKUP);
    expect(await page.locator("body img, body script").count()).toBe(0);
  };
  await pickTool(page, "snake");
  await isPlain();
  await goTo(page, "Extensions");
  await page.getByRole("option", { name: /^py/ }).click();
  await shows(main, "It joined this host by itself");
  await isPlain();
  await goTo(page, "Chat");
  await say(page, `echo ${JSON.stringify({ text: MARKUP })}`);
  await isPlain();
  await page.getByRole("link", { name: /^echo/ }).click();
  await shows(main, "The model got");
  await isPlain();
  expect(await page.title()).toBe("Golem inspector");
});

test("with 1,000 tools and 10,000 calls, the page holds only what is in view", { timeout: 180_000 }, async () => {
  const folder = extension(`import { tool } from "golem-agent-sdk";
    const input = { type: "object", properties: { count: { type: "number" } } };
    const all = Array.from({ length: 1000 }, (_, index) => tool({ name: "tool_" + index, description: "Number " + index, input, run: () => index }));
    async function many() { for (let count = 0; count < 10_000; count++) await all[count % 1000].call({ count }); return "all done"; }
    export const tools = [all, many];`);
  const { address } = await inspector(folder);
  const page = await open(address);
  const main = page.getByRole("main");
  const elements = () => page.locator("*").count();
  await say(page, "many");
  await shows(main, /9988 earlier steps.*all done/s);
  expect(await elements()).toBeLessThan(1000);
  await goTo(page, "Timeline");
  await shows(main, /"count":9999.*10,004 steps/s);
  expect(await elements()).toBeLessThan(1000);
  await page.getByRole("searchbox").fill(":4321}");
  await page.getByRole("treeitem", { name: /^tool_321/ }).waitFor();
  await goTo(page, "Tools");
  await shows(main, "1,001 tools");
  expect(await elements()).toBeLessThan(1000);
  await page.getByRole("listbox").press("End");
  await page.getByRole("option", { name: /^tool_999/, selected: true }).waitFor();
});

const AWKWARD = `import { tool, user } from "golem-agent-sdk";
let runs = 0;
type Tree = { name: string; left?: Tree };
const inner = tool({ name: "inner", run: () => "inside" });
export const tools = {
  odd: (who: { id: number; note?: string } | { email: string; note?: string } | null, list?: string[] | number[], tree?: Tree) => who,
  twice: async () => [++runs, await user.confirm("Show it?"), await user.confirm("Delete it?"), await inner.call()],
};`;

test("a union shows the variant that its value has, a double click counts once, and the focus stays near", async () => {
  const { address } = await inspector(extension(AWKWARD));
  const page = await open(address);
  const json = page.getByLabel("Arguments as JSON");
  const chosen = (name) => page.getByLabel(`The form of ${name}`).locator(":checked");
  const focused = () => expect.poll(() => page.evaluate(() => document.activeElement.ariaLabel), { timeout: 30_000 });
  await pickTool(page, "odd");
  await json.fill('{"who":null,"list":["a"]}');
  await shows(chosen("who"), "null");
  await shows(chosen("list"), "list of string");
  await json.fill('{"who":{"email":"[secret]","note":"kept"},"list":[1]}');
  await shows(chosen("who"), "email");
  await shows(chosen("list"), "list of number");
  await shows(page.getByRole("main"), "would be sent as it is");
  await page.getByLabel("The form of who").selectOption("{ id, note }");
  await eventually(async () => expect(JSON.parse(await json.inputValue()).who).toEqual({ note: "kept" }));
  await page.getByRole("button", { name: "Add tree" }).press("Enter");
  await focused().toBe("tree.name");

  await pickTool(page, "twice");
  // The second click of a pair, once the first has had its effect.
  const clickAgain = async () => {
    await page.mouse.down({ clickCount: 2 });
    await page.mouse.up({ clickCount: 2 });
  };
  const questions = page.getByRole("region", { name: "Questions" });
  await page.getByRole("button", { name: "Run", exact: true }).click();
  await shows(questions, "Show it?");
  await clickAgain();
  await page.getByRole("button", { name: "Yes" }).click();
  await shows(questions, "Delete it?");
  await clickAgain();
  await page.getByRole("button", { name: "No" }).click();
  await shows(page.getByRole("region", { name: "Result" }), /\[\s+1,\s+true,\s+false,/);

  await page.getByRole("link", { name: /^inner/ }).click();
  await shows(page.getByRole("region", { name: "Details" }), "It returned");
  expect(await page.getByRole("button", { name: "Run again" }).count()).toBe(0);
});

test("files that a tool sends, or that a reply links to, are shown or can be downloaded", async () => {
  const folder = extension(
    `import { Provider, user } from "golem-agent-sdk";
const svg = '<svg xmlns="http://www.w3.org/2000/svg" width="90" height="40"><rect width="90" height="40" fill="teal"/></svg>';
export async function report() {
  await user.tell("The chart.", { files: [new File([svg], "chart.svg"), new File(["<script>1</script>"], "page.html")] });
  return new File(["%PDF"], "report.pdf", { type: "application/pdf" });
}
export const tools = [report];
export class Linker extends Provider {
  chat(_model, messages) {
    const path = /saved as (.+)\\]/.exec(messages.at(-1).content)?.[1];
    if (path) return { content: "Here is [the report](" + path + ")." };
    return { tool_calls: [{ id: "1", type: "function" as const, function: { name: "report", arguments: "{}" } }] };
  }
}`,
    { golem: { provider: { id: "linker", entrypoint: "./index.ts:Linker" } } },
  );
  const { address, shows: prints, child } = await inspector(folder, ["--model", "linker:any"]);
  const page = await open(address);
  await say(page, "Report.");
  await shows(page.getByRole("main"), "Here is");
  await prints(/File page\.html: \S+results/);
  await eventually(async () =>
    expect(await page.getByAltText("chart.svg").evaluate((image) => image.naturalWidth)).toBe(90),
  );
  const links = page.getByRole("link", { name: /^(page\.html|report\.pdf)$/ });
  expect(await links.allTextContents()).toEqual(["report.pdf", "page.html", "report.pdf"]);
  const [download] = await Promise.all([page.waitForEvent("download"), links.nth(1).click()]);
  expect([download.suggestedFilename(), readFileSync(await download.path(), "utf8")]).toEqual([
    "page.html",
    "<script>1</script>",
  ]);
  child.stdin.write("Again.\n");
  await prints(/File report\.pdf: \S+results/);
});
