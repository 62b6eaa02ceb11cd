import { join } from "node:path";
import axe from "axe-core";
import { expect } from "vitest";
import { ROOT } from "../support/project.js";

const LOOKS = {
  light: { colorScheme: "light", width: 1280, height: 800 },
  dark: { colorScheme: "dark", width: 1280, height: 800 },
  narrow: { colorScheme: "light", width: 340, height: 700 },
};

/** Checks the screen in each look, and leaves a picture of each in .cache/screenshots for a person to judge. */
export async function check(page, name) {
  if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(axe.source);
  for (const [look, { colorScheme, ...size }] of Object.entries(LOOKS)) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize(size);
    await page.screenshot({ path: join(ROOT, ".cache/screenshots", `${name}-${look}.png`) });
    const { violations } = await page.evaluate(() => window.axe.run({ preload: false }));
    expect
      .soft(
        violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`),
        `${name}, ${look}`,
      )
      .toEqual([]);
    const overflowing = await page.evaluate(() =>
      [...document.querySelectorAll("html, .item-pane, .messages, .list")]
        .filter((one) => one.scrollWidth > one.clientWidth)
        .map((one) => one.className || "the page"),
    );
    expect.soft(overflowing, `${name}, ${look}`).toEqual([]);
  }
  await page.setViewportSize({ width: LOOKS.light.width, height: LOOKS.light.height });
}
