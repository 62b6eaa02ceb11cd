import { join } from "node:path";
import { expect, test } from "vitest";
import { browse, identityProvider } from "../support/identity.js";
import { inspector } from "../support/inspector.js";
import { home, PNG } from "../support/inspector-samples.js";
import { temporaryFolder, write } from "../support/project.js";
import { goTo, open, say, shows } from "./browser.js";
import { check } from "./looks.js";

async function openHome(dotEnv) {
  const running = await inspector(home(dotEnv), ["--model", "plain:any"]);
  const page = await open(running.address);
  return { page, log: page.getByRole("log"), details: page.getByRole("region", { name: "Details" }) };
}

test("a task, a schedule, its event and its turn, and a tool's request to the model", {
  timeout: 180_000,
}, async () => {
  const { page, log, details } = await openHome();
  await say(page, "Read the rooms");
  await shows(log, /Let me look\.\s+rooms.*3 earlier steps.*room.*plain:any\s+Is the house warm\?.*Done: Noted/s);
  await check(page, "chat-nested");
  await page.getByRole("button", { name: "New conversation" }).click();
  await say(page, "Start the back_up");
  await shows(log, /Task \w+\s+back_up\s+120\/400.*Done: This call goes on/s);
  expect(await page.getByRole("region", { name: "Questions" }).innerText()).toBe("");
  await check(page, "chat-task");
  await log.getByRole("link", { name: /^Task/ }).click();
  await shows(details, /120 of 400\s+Holidays/);
  await check(page, "timeline-task");
  await details.getByRole("button", { name: "Cancel" }).click();
  await shows(details, /cancelled.*Event from home/s);

  await goTo(page, "Extensions");
  await shows(details, /briefing\s+0 8 1 1 \*\s+Europe\/Lisbon, next on/);
  await page.getByRole("button", { name: "Run now" }).click();
  await details.getByRole("link", { name: /^Schedule briefing/ }).waitFor();
  await page.getByRole("option", { name: /^home/ }).click();
  await check(page, "extensions-schedules");
  await details.getByRole("link", { name: /^Schedule briefing/ }).click();
  await details.getByRole("link", { name: /^Event from home Give me the briefing/ }).click();
  await details.getByRole("link", { name: "a turn" }).click();
  await shows(details, /Begun by\s+An event from home.*Event from home.*"rain":true.*Noted/s);
  await check(page, "timeline-event");
  await details.getByRole("link", { name: "dev", exact: true }).click();
  await shows(log, /home woke the agent: Give me the briefing/);
  expect(await log.innerText()).not.toContain("The user did not write this");
  await check(page, "chat-event");
});

test("a file goes with a message, and what the provider left out of a request is shown", {
  timeout: 180_000,
}, async () => {
  const { page, log, details } = await openHome();
  const attach = (name, mimeType, buffer) => page.locator("[type=file]").setInputFiles({ name, mimeType, buffer });
  await attach("large.bin", "application/octet-stream", Buffer.alloc(15 << 20));
  await page.getByRole("button", { name: "Send" }).click();
  await shows(page.getByRole("alert"), "14 MiB in all");
  await page.getByRole("button", { name: "Remove large.bin" }).click();
  await attach("my map.png", "image/png", PNG);
  await check(page, "chat-attaching");
  await say(page, "What is this?");
  await shows(log, "I see image/png.");
  await expect.poll(() => log.getByRole("img").evaluate((image) => image.naturalWidth)).toBe(160);
  await page.getByRole("textbox", { name: "Message" }).press("ArrowUp");
  await expect.poll(() => page.getByRole("textbox", { name: "Message" }).inputValue()).toBe("What is this?");
  await check(page, "chat-attached");

  for (const word of ["first", "second", "third"]) await say(page, `${word} ${"and so on ".repeat(300).trim()}`);
  await log
    .getByRole("link", { name: /See what was left out/ })
    .last()
    .click();
  await shows(
    details,
    /It left out the first \d+ messages to fit in about 2,500 tokens, and began at: "(second|third) and so/,
  );
  await check(page, "timeline-left-out");

  await goTo(page, "Chat");
  await page.getByLabel("Provider").selectOption("");
  const { x, y } = await page.getByRole("textbox", { name: "Message" }).boundingBox();
  const data = {
    items: [],
    files: [join(write(temporaryFolder(), { "notes.txt": "12345" }), "notes.txt")],
    dragOperationsMask: 1,
  };
  const session = await page.context().newCDPSession(page);
  for (const type of ["dragEnter", "dragOver", "drop"])
    await session.send("Input.dispatchDragEvent", { type, x: x + 20, y: y + 10, data });
  await page.getByRole("button", { name: "Remove notes.txt" }).waitFor();
  await say(page, "size");
  await shows(log, /notes\.txt"\} → 5/);
});

test("a sign-in is under its call, with a link, and the address that is pasted is not shown", async () => {
  const { issuer, api } = await identityProvider();
  const { page, log, details } = await openHome(`ISSUER=${issuer}\nAPI=${api}`);
  await say(page, "Open my calendar");
  const link = page.getByRole("link", { name: "Open the sign-in page of calendar" });
  await shows(log, /calendar.*Sign-in to calendar\s+waiting/s);
  await link.waitFor();
  await check(page, "chat-sign-in");
  const { headers } = await fetch(await link.evaluate(({ href }) => href), { redirect: "manual" });
  const pasted = await browse(headers.get("location"));
  await page.getByLabel("Your answer").fill(pasted);
  await page.keyboard.press("Enter");
  await shows(log, /Sign-in to calendar\s+→ Signed in\..*Done: owner/s);
  await log.getByRole("link", { name: /^Sign-in/ }).click();
  await details.getByRole("link", { name: /^Question/ }).click();
  await shows(details, /Answer[^$]*\[the address of a sign-in\]/);
});
