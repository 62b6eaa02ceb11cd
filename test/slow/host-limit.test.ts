import { expect, test } from "vitest";
import { channelTo } from "../support/chat-projects.js";
import { chatService } from "../support/chat-service.js";
import { lastText, worker } from "../support/later-work.js";
import { hostFor } from "../support/running.js";

test("at the real limits, a plain call is ended after 120 s, and ours has become a task whose result arrives", async () => {
  const service = await chatService();
  const host = await hostFor(worker, channelTo(service));
  const plain = await hostFor(worker, { taskAfter: 600_000 });
  host.script({ call: "slow", args: { name: "a" } }, lastText, lastText);
  service.write("Copy it.");
  expect(await plain.callAsModel("slow", { name: "a" })).toBe("error: the host ended the call after 120 s");
  expect((await service.shows("goes on as task")).text).toContain("is running: 3/10, copying");
  await host.call("finish", { name: "a", result: "12 pages" });
  await service.shows("12 pages");
}, 180_000);
