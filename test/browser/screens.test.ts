import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "vitest";
import { inspector } from "../support/inspector.js";
import { samples } from "../support/inspector-samples.js";
import { write } from "../support/project.js";
import { goTo, open, pickTool, say, shows } from "./browser.js";
import { check } from "./looks.js";

test("every screen passes axe and fits its window, in light, in dark and at 340 pixels", {
  timeout: 300_000,
}, async () => {
  const { trips, rates } = samples();
  const { address, child } = await inspector(trips, [".", rates, "--model", "scripted:demo"]);
  const page = await open(address);
  const main = page.getByRole("main");
  const details = page.getByRole("region", { name: "Details" });
  await shows(main, "Ask for something");
  await check(page, "chat-empty");
  await goTo(page, "Timeline");
  await shows(main, "Nothing has happened yet");
  await check(page, "timeline-empty");

  await goTo(page, "Chat");
  await say(page, "When is the next train from Lisbon to Porto? Prices in pounds, no changes.");
  await say(page, "Is it running late?");
  await say(page, "Book it for me");
  await page.getByRole("button", { name: "Yes" }).waitFor();
  await check(page, "chat");
  await page.getByRole("button", { name: "Yes" }).click();
  await page.getByRole("button", { name: "window" }).click();
  await shows(main, /Booked 1 on AP 131: window[^$]*Open in the timeline/);
  await page.getByRole("button", { name: "Save as test" }).click();
  await check(page, "save-as-test");
  await page.keyboard.press("Escape");

  await page.getByRole("link", { name: /^find_trains/ }).click();
  await shows(details, "The model got");
  await check(page, "timeline-call");
  await page.getByRole("treeitem", { name: /^delay/ }).click();
  await shows(details, "Where it went wrong");
  await check(page, "timeline-fault");
  await page
    .getByRole("treeitem", { name: /^scripted/ })
    .nth(1)
    .click();
  await shows(details, "Tools offered");
  await check(page, "timeline-model");
  await page.evaluate(() => location.assign("#timeline"));
  await shows(details, "Pick a step");
  await check(page, "timeline-list");

  await pickTool(page, "book");
  await page.getByRole("button", { name: "Add to travellers" }).click();
  await page.getByLabel("travellers[0].name").fill("Traveller");
  await page.getByLabel("The form of payment").selectOption("kind: voucher");
  await check(page, "tools-form");
  await pickTool(page, "route_map");
  await page.getByLabel("to", { exact: true }).fill("Porto");
  await page.keyboard.press("Control+Enter");
  await details.getByRole("img").waitFor();
  await check(page, "tools-image");

  await goTo(page, "Extensions");
  await page.getByRole("option", { name: /^trips/ }).click();
  await shows(details, "found 1 train");
  await check(page, "extensions");
  write(trips, { "index.ts": `${readFileSync(join(trips, "index.ts"), "utf8")}\nconst = 1;` });
  await shows(page.getByRole("alert"), "The last good version keeps serving");
  await check(page, "broken");
  child.kill();
  await shows(page.locator("body"), "golem dev has stopped");
  await check(page, "stopped");
});
