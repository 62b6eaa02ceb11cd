import { expect, onTestFinished, test, vi } from "vitest";
import { log } from "../../../src/core/extension/log.js";
import { Lease } from "../../../src/start/lease/lease.js";
import { fakeHost } from "../../support/fake-host.js";

test("a registration that is answered during a stop starts no heartbeat, and does not say that it waits", async () => {
  const info = vi.spyOn(log, "info");
  onTestFinished(() => info.mockRestore());
  const { url, token, registered } = await fakeHost({ answer: () => void lease.drain() });
  const orders = [];
  const lease = new Lease({ order: (order) => orders.push(order) }, { address: { url, token }, name: "sample" });
  await lease.acquire({ name: "sample" });
  expect(registered).toEqual([{ name: "sample" }]);
  expect(orders.filter((order) => order.held)).toEqual([]);
  expect(info).not.toHaveBeenCalled();
});
