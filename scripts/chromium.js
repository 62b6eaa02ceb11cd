import { execaSync } from "execa";
import { chromium } from "playwright-core";

/** The one that CHROMIUM names, or else the one on PATH. */
export function launchChromium() {
  const executablePath = process.env.CHROMIUM || execaSync("which", ["chromium"], { reject: false }).stdout;
  if (!executablePath) throw new Error("This needs Chromium. Install it, or set CHROMIUM to the path of its program.");
  return chromium.launch({ executablePath, args: ["--disable-quic"] });
}
