import { afterAll, expect, onTestFinished } from "vitest";
import { launchChromium } from "../../scripts/chromium.js";

const browser = await launchChromium();
afterAll(() => browser.close());

/** A page that fails its test if it throws, breaks its content policy, or asks any other server for anything. */
export async function open(address, options = {}) {
  const context = await browser.newContext({
    viewport: { width: 1280, height: 800 },
    reducedMotion: "reduce",
    ...options,
  });
  const page = await context.newPage();
  const faults = [];
  page.setDefaultTimeout(30_000);
  page.on("pageerror", (error) => faults.push(String(error)));
  page.on(
    "console",
    (message) => /Content Security Policy|Trusted/.test(message.text()) && faults.push(message.text()),
  );
  page.on("request", (request) => request.url().startsWith(address.origin) || faults.push(request.url()));
  onTestFinished(async () => {
    await context.close();
    expect(faults).toEqual([]);
  });
  await page.goto(address.href);
  return page;
}

export function goTo(page, screen) {
  return page.getByRole("navigation").getByRole("link", { name: screen }).click();
}

export async function say(page, text) {
  const field = page.getByRole("textbox", { name: "Message" });
  await field.fill(text);
  await field.press("Enter");
  await expect.poll(() => field.inputValue(), { timeout: 30_000 }).toBe("");
  await page.getByRole("log").getByText(text, { exact: true }).first().waitFor();
}

export async function pickTool(page, name) {
  await goTo(page, "Tools");
  await page.getByRole("option", { name: new RegExp(`^${name}\\b`) }).click();
  await page.getByRole("heading", { name, exact: true }).waitFor();
}

/** Waits until the element's text has this in it. */
export function shows(locator, text) {
  return expect.poll(() => locator.innerText(), { timeout: 30_000 }).toMatch(text);
}
