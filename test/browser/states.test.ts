import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { inspector } from "../support/inspector.js";
import { API_KEY, home, largeApi, samples } from "../support/inspector-samples.js";
import { extension, write } from "../support/project.js";
import { goTo, open, pickTool, say, shows } from "./browser.js";
import { check } from "./looks.js";

const run = (page) => page.keyboard.press("Control+Enter");
const hasValue = (field, value) => expect.poll(() => field.inputValue(), { timeout: 30_000 }).toMatch(value);

/** Whether a person would see the element at its middle and at its foot, and not something that lies over it. */
function isInSight(locator) {
  return locator.evaluate((element) => {
    const { left, width, top, height } = element.getBoundingClientRect();
    return [top + height / 2, top + height - 3].every((y) =>
      element.contains(document.elementFromPoint(left + width / 2, y)),
    );
  });
}

test("an operation behind a search is found by its words or its id, also in a list that was scrolled", async () => {
  const { folder } = await largeApi();
  const page = await open((await inspector(folder)).address);
  const [main, first] = [page.getByRole("main"), page.getByRole("option").first()];
  await goTo(page, "Tools");
  await page.getByRole("listbox").press("End");
  for (const query of ["create issue", "issues/create"]) {
    await page.getByRole("listbox").evaluate((list) => list.scrollBy(0, 5000));
    await page.getByRole("searchbox").fill(query);
    await shows(first, /^forge_issues_create/);
    expect(await isInSight(first)).toBe(true);
  }
  await first.click();
  await shows(main, /about \d+ tokens, when forge_search finds it/);
  await page.getByLabel("title", { exact: true }).fill("First");
  await run(page);
  await shows(main, "A model would get");
  await page.getByLabel("title", { exact: true }).fill("Second");
  await run(page);
  await page.getByRole("button", { name: "Use arguments" }).click();
  await hasValue(page.getByLabel("title", { exact: true }), "First");
  await check(page, "tools-search");

  const manifest = readFileSync(join(folder, "package.json"), "utf8");
  write(folder, { "package.json": manifest.replace(/"search": ?true/, '"search":false') });
  await shows(main, /is left out: its 401 tools.*No model can call this tool/s);
  await check(page, "tools-left-out");
});

test("each run can be cancelled, the focus stays in sight, a picture comes first, and a crash is a problem", {
  timeout: 180_000,
}, async () => {
  const page = await open((await inspector(home())).address);
  const main = page.getByRole("main");
  await pickTool(page, "stubborn");
  await page.getByLabel("seconds").fill("600");
  for (const count of [1, 2]) {
    await run(page);
    await expect.poll(() => page.getByRole("button", { name: "Cancel" }).count()).toBe(count);
  }
  for (const place of [1, 0]) await page.getByRole("button", { name: "Cancel" }).nth(place).click();
  await shows(main, /cancelled\s+still running.*may still change things.*cancelled\s+still running/s);
  await check(page, "tools-still-running");

  await pickTool(page, "alarm");
  await page.getByLabel("at", { exact: true }).fill("2030-01-31T07:00");
  await shows(main, "The time zone is missing");
  await page.getByRole("button", { name: "Add to days" }).press("Enter");
  const focused = page.locator(":focus");
  await expect.poll(() => focused.getAttribute("aria-label")).toBe("days[0]");
  await check(page, "tools-date");
  while ((await focused.getAttribute("aria-label")) !== "i") {
    await page.keyboard.press("Tab");
    expect(await isInSight(focused), await focused.evaluate(({ outerHTML }) => outerHTML)).toBe(true);
  }
  await page.getByRole("button", { name: "Clear" }).click();
  await hasValue(page.getByLabel("at", { exact: true }), /^$/);
  await page.getByRole("button", { name: "Undo" }).click();
  await hasValue(page.getByLabel("at", { exact: true }), "07:00");

  await pickTool(page, "chart");
  await page.getByRole("button", { name: "Run", exact: true }).click();
  await expect.poll(() => isInSight(main.getByRole("img")), { timeout: 30_000 }).toBe(true);
  await shows(main, /^ok reading/m);
  expect(await main.getByRole("img").evaluate((image) => getComputedStyle(image).backgroundColor)).toBe(
    "rgb(255, 255, 255)",
  );
  await check(page, "tools-picture-first");

  await pickTool(page, "trip");
  await page.getByRole("button", { name: "Run", exact: true }).click();
  await goTo(page, "Timeline");
  await page.getByRole("button", { name: "Only problems" }).click();
  await page.getByRole("treeitem", { name: /^Crash of home/ }).click();
  await shows(page.getByRole("region", { name: "Details" }), /the fuse has blown.*index\.ts:\d+/s);
  await check(page, "timeline-crash");
});

test("a broken first start is the cause of an empty list of tools", async () => {
  const page = await open((await inspector(extension("export const tools = [nothing;"))).address);
  await goTo(page, "Tools");
  await shows(page.getByRole("main"), /No tool is available\s+sample did not start/);
  await check(page, "tools-broken");
});

test("with golem dev suspended or stopped nothing seems to run, and what was typed outlives a restart", {
  timeout: 180_000,
}, async () => {
  const { trips, rates } = samples();
  const { address, child } = await inspector(trips, [".", rates]);
  const page = await open(address);
  const [body, answer] = [page.locator("body"), page.getByLabel("Your answer")];
  await say(page, "greet");
  await answer.fill("half an answer");
  await page.getByRole("button", { name: "New conversation" }).click();
  await page.getByRole("textbox", { name: "Message" }).fill("half a thought");
  await pickTool(page, "find_trains");
  await page.getByLabel("from", { exact: true }).fill("Lis");

  child.kill("SIGSTOP");
  await shows(body, "golem dev does not answer");
  expect(await answer.count()).toBe(0);
  await page.getByRole("button", { name: "Run", exact: true }).click();
  await shows(page.getByRole("alert"), "Is it still running?");
  child.kill("SIGCONT");
  await hasValue(answer, "half an answer");

  child.kill("SIGKILL");
  await shows(body, "golem dev has stopped");
  await goTo(page, "Chat");
  await page.getByLabel("Conversation", { exact: true }).selectOption("dev");
  await shows(page.getByRole("log"), /greet.*ended with golem dev.*your name\? \(ended with golem dev\)/s);
  expect(await body.innerText()).not.toMatch(/running|waiting|Working|find_trains|Stop\b/);
  await check(page, "chat-stopped");
  await goTo(page, "Tools");
  await page.getByLabel("from", { exact: true }).fill("Lisbon");

  const again = await inspector(trips, [".", rates]);
  await shows(body, "golem dev has been started again");
  const tab = await page.context().newPage();
  await tab.goto(again.address.href);
  await hasValue(tab.getByRole("textbox", { name: "Message" }), "half a thought");
  await pickTool(tab, "find_trains");
  await hasValue(tab.getByLabel("from", { exact: true }), "Lisbon");
});

test("a hidden argument is edited and sent as it was, and Enter never replaces a saved test", async () => {
  const source = "export const tools = { length: (text: string) => text.length, wait: () => new Promise(() => {}) };";
  const folder = extension(source, { files: { ".env": `API_KEY=${API_KEY}`, "test/recordings/mine.json": "mine" } });
  const page = await open((await inspector(folder)).address);
  await page.getByRole("textbox", { name: "Message" }).fill(`length ${API_KEY}`);
  await page.keyboard.press("Enter");
  await page.getByRole("link", { name: /^length/ }).click();
  await page.getByRole("button", { name: "Edit and run" }).click();
  await shows(page.getByRole("main"), "The real one is sent in its place");
  await page.getByLabel("text", { exact: true }).press("End");
  await page.keyboard.type("!");
  await run(page);
  await shows(page.getByRole("region", { name: "Result" }), new RegExp(`\\b${API_KEY.length + 1}$`));

  await goTo(page, "Chat");
  await say(page, "wait");
  await page.getByRole("button", { name: "Save as test" }).click();
  const dialog = page.getByRole("dialog");
  await shows(dialog, /What the test leaves out.*running/s);
  await dialog.getByLabel("Name").fill("mine");
  for (const _time of [1, 2, 3])
    await Promise.all([page.waitForResponse(/recordings/), page.keyboard.press("Enter")]).then(() =>
      shows(dialog, "exists already"),
    );
  await check(page, "save-as-test-taken");
  const saved = () => readFileSync(join(folder, "test/recordings/mine.json"), "utf8");
  expect(saved()).toBe("mine");
  await dialog.getByRole("button", { name: "Replace it" }).click();
  await shows(dialog, "golem replay");
  expect(JSON.parse(saved()).turns).toHaveLength(1);
});

test("a save that changes the type of a field leaves the focus and the caret there", async () => {
  const source = (type) => `export const tools = { shape: (title: ${type}) => title };`;
  const folder = extension(source("string | number"));
  const page = await open((await inspector(folder)).address);
  const field = page.getByLabel("title", { exact: true });
  await pickTool(page, "shape");
  await field.click();
  for (const [type, pickers] of [
    ["string", 0],
    ["string | null", 1],
  ]) {
    await page.keyboard.type("room ");
    write(folder, { "index.ts": source(type) });
    await expect.poll(() => page.getByLabel("The form of title").count(), { timeout: 30_000 }).toBe(pickers);
  }
  await page.keyboard.type("2");
  await hasValue(field, /^room room 2$/);
});
