import { expect, test, vi } from "vitest";
import { createExtension } from "../../../dist/internal.js";
import { Lease } from "../../../src/start/lease/lease.js";
import { fakeHost } from "../../support/fake-host.js";

test("a registration that is answered during a stop starts no heartbeat, and does not say that it waits", async () => {
  const { env, registered } = await fakeHost({ answer: () => void lease.drain() });
  const [orders, print] = [[], vi.fn()];
  const lease = new Lease(createExtension({ name: "sample" }, { env, print }), {
    order: (order) => orders.push(order),
  });
  await lease.register({ name: "sample" });
  expect(registered).toEqual([{ name: "sample" }]);
  expect(orders.filter((order) => order.held)).toEqual([]);
  expect(print).not.toHaveBeenCalled();
});
