import { expect, test } from "vitest";
import { parrot } from "../support/asker.js";
import { channelTo } from "../support/chat-projects.js";
import { chatService } from "../support/chat-service.js";
import { lastText, worker } from "../support/later-work.js";
import { hostFor } from "../support/running.js";

test("at the real limits, a plain call is ended after 120 s, ours has become a task whose result arrives, and a provider has said why it is late", async () => {
  const service = await chatService();
  const host = await hostFor(worker, channelTo(service));
  const plain = await hostFor(worker, parrot, { taskAfter: 600_000, model: "parrot:small" });
  const late = plain.send("wait").catch(({ message }) => message);
  host.script({ call: "slow", args: { name: "a" } }, lastText, lastText);
  service.write("Copy it.");
  expect(await plain.callAsModel("slow", { name: "a" })).toBe("error: the host ended the call after 120 s");
  expect(await late).toContain("the model did not answer within the 120 s that Golem waits");
  expect((await service.shows("goes on as task")).text).toContain("is running: 3/10, copying");
  await host.call("finish", { name: "a", result: "12 pages" });
  await service.shows("12 pages");
}, 180_000);
