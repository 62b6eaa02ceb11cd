import { launchChromium } from "../../scripts/chromium.js";
import { GOLEM } from "../workspace.js";

/** The inspector in Chromium, with 1,000 tools and 10,000 calls, and then with many more calls than it keeps. */
export async function inspector({ workspace, processes, quick }) {
  const { folder } = await workspace.ourBusy();
  const dev = processes.spawn([...GOLEM, "dev", "--ui"], folder);
  const [, address] = await dev.prints(/Inspector: (\S+)\n/);
  await dev.prints(/No language model/);
  const browser = await launchChromium();
  try {
    const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
    const call = async (name, count) => {
      const body = JSON.stringify({ name, args: JSON.stringify({ count }) });
      return (await (await fetch(address.replace("?", "api/calls?"), { method: "POST", body })).json()).id;
    };
    const makeCalls = async (count) => {
      const id = await call("many", count);
      await page.goto(`${address}#timeline=${id}`);
      await page.getByText(`made ${count} calls`, { exact: true }).waitFor({ timeout: 300_000 });
    };
    await makeCalls(10_000);
    const samples = { open: [], filter: [], tools: [] };
    for (let round = 0; round < (quick ? 1 : 9); round++) {
      await page.goto("about:blank");
      await page.goto(`${address}#timeline`, { waitUntil: "commit" });
      samples.open.push(await page.evaluate(shown, { text: "10,001 steps" }));
      samples.filter.push(await page.evaluate(shown, { typed: `:432${round}}`, text: `tool_${328 + round}` }));
      samples.tools.push(await page.evaluate(shown, { hash: "#tools", text: "1,000 tools" }));
    }
    const rows = [
      { title: "The inspector with 10,000 calls: opening the page (ms)", samples: { ours: samples.open } },
      { title: "The same: filtering the timeline (ms)", samples: { ours: samples.filter } },
      { title: "The same: opening a list of 1,000 tools (ms)", samples: { ours: samples.tools } },
    ];
    let made = 10_000;
    for (const total of quick ? [] : [100_000, 500_000]) {
      await makeCalls(total - made);
      made = total;
      const title = `Memory of \`golem dev --ui\` after ${total.toLocaleString("en")} calls (MB)`;
      rows.push({ title, samples: { ours: [dev.memory()] } });
    }
    await page.goto(`${address}#extensions`);
    await call("chatter", quick ? 50 : 500);
    rows.push({
      title: "The inspector while 50 lines of 1,900 characters are printed a second: the longest frame (ms)",
      samples: { ours: [await page.evaluate(longestFrame)] },
    });
    return { rows };
  } finally {
    await browser.close();
  }
}

/** Runs in the page. Gives the time from the action, or else from the page's request, until the text is drawn. */
async function shown({ typed, hash, text }) {
  const startedAt = typed || hash ? performance.now() : 0;
  if (hash) location.hash = hash;
  if (typed) {
    const field = Object.assign(document.querySelector("[type=search]"), { value: typed });
    field.dispatchEvent(new Event("input"));
  }
  do await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  while (!document.body?.textContent.includes(text));
  return performance.now() - startedAt;
}

/** Runs in the page, until the output's last line is drawn. */
async function longestFrame() {
  let longest = 0;
  while (document.querySelector(".output")?.lastElementChild?.textContent !== "the last line") {
    const startedAt = performance.now();
    await new Promise(requestAnimationFrame);
    longest = Math.max(longest, performance.now() - startedAt);
  }
  return longest;
}
