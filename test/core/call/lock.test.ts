import { expect, test } from "vitest";
import { Cancellation, cancelled } from "../../../src/core/call/cancellation.js";
import { Lock } from "../../../src/core/call/lock.js";

/** A name in capitals is exclusive. `a/B` is B, called by a. `running()` lists who holds the lock, in order of entry. */
function setUp() {
  const lock = new Lock();
  const calls = new Map();
  const holders = new Set();
  return {
    take(...paths) {
      for (const path of paths) {
        const [name, parent] = path.split("/").reverse();
        const ticket = { exclusive: name === name.toUpperCase(), parent: calls.get(parent)?.ticket };
        const cancellation = new Cancellation();
        calls.set(name, { ticket, cancellation });
        const enter = () => holders.add(name);
        lock.acquire(ticket, cancellation)?.then(enter, () => {}) ?? enter();
      }
    },
    release(name) {
      holders.delete(name);
      lock.unlock(calls.get(name).ticket);
    },
    cancel: (name) => calls.get(name).cancellation.cancel(cancelled("gone")),
    running: () => new Promise((resolve) => setImmediate(() => resolve([...holders].join(" ")))),
  };
}

test.each([
  ["shared calls run side by side", "a b c", "", "a b c"],
  ["an exclusive call waits for all before it", "a b C", "a", "b"],
  ["and then runs alone, though a shared one has come", "a C d", "a", "C"],
  ["shared calls behind it enter together, up to the next exclusive one", "A b c D e", "A", "b c"],
  ["a holder's call goes before those that waited", "A B A/C", "", "A C"],
  ["a holder's exclusive calls go one at a time, in order", "A A/B A/C A/D", "B", "A C"],
  ["a holder's shared call passes its exclusive one, which waits for a stranger", "a x a/B a/c", "", "a x c"],
  ["two shared holders that both make exclusive calls take turns", "a b a/C b/D", "", "a b C"],
  ["and the second gets its turn when the first has ended", "a b a/C b/D", "C a", "b D"],
  ["a call whose caller has ended goes back in order of arrival", "A B A/C A/D", "A C", "B"],
  ["a call reaches the lock through a caller that is not in it", "A X A/b b/C", "b", "A C"],
  ["releasing twice frees nothing else", "A B C", "A A", "B"],
])("%s", async (_title, taken, released, expected) => {
  const { take, release, running } = setUp();
  take(...taken.split(" "));
  for (const name of released.split(" ").filter(Boolean)) {
    await running();
    release(name);
  }
  expect(await running()).toBe(expected);
});

test("a cancelled call leaves the queue, and lets in those that it held up", async () => {
  const { take, cancel, running } = setUp();
  take("a", "B", "c");
  expect(await running()).toBe("a");
  cancel("B");
  expect(await running()).toBe("a c");
});

test("a call that was cancelled before it came does not wait", async () => {
  const lock = new Lock();
  lock.acquire({ exclusive: true }, new Cancellation());
  const cancellation = new Cancellation();
  cancellation.cancel(cancelled("gone"));
  await expect(lock.acquire({ exclusive: true }, cancellation)).rejects.toThrow("gone");
});
