import { randomUUID } from "node:crypto";
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { afterAll, inject, vi } from "vitest";
import type { Call } from "../../core/call/call.js";
import type { CallWrapper, Extension } from "../../core/extension/extension.js";
import { setMainExtension } from "../../core/extension/shared.js";
import { createExtension } from "../../create-extension.js";
import { tracedCalls } from "../../features/tracing/load.js";
import { NO_HOST } from "../../host/client/address.js";
import { personInChats } from "../../host/person/person.js";
import { Lifecycle } from "../../start/lifecycle.js";
import { readPartialManifest } from "../../start/manifest/manifest.js";
import { start } from "../../start/start.js";
import { LateHooks } from "./late-hooks.js";
import type { Provided } from "./provided.js";
import { PROVIDED } from "./provided.js";

// Vitest runs this before each test file. With `isolate: false`, one process runs it many times.

/** What one test file leaves for the next in the same process, whose modules may still hold the extension. */
interface Kept {
  extension?: Extension;
  hooks?: LateHooks;
  end?(): Promise<void>;
}

const KEPT: unique symbol = Symbol.for("golem-agent-sdk.test-files");
const slots = globalThis as { [KEPT]?: Kept };
slots[KEPT] ??= {};
const kept = slots[KEPT];
// A file that failed to load, or whose tests were all skipped, had no `afterAll`.
await kept.end?.();

const { root, stateRoot } = inject(PROVIDED as never) as Provided;
const state = join(stateRoot, randomUUID());
process.env.GOLEM_URL = NO_HOST;
delete process.env.GOLEM_TOKEN;
// Logins are looked for there, and a test must not spend the user's own.
process.env.GOLEM_STATE_DIR = state;

const extension = kept.extension?.manifest.folder === root ? kept.extension : await startExtension();
const hooks = new LateHooks(extension.hooks);
extension.state.root = state;
// No test may reach the user's own model, nor the answers that the file before it left.
extension.localModel = () =>
  Promise.reject(new Error('a test has no model. Give its answers to scriptModel(), from "golem-agent-sdk/testing".'));
Object.assign(kept, { extension, hooks, end });
afterAll(end, 2 * extension.limits.stopHooks);

async function startExtension(): Promise<Extension> {
  const { folder, name, packageJson, env, permissions, uses } = readPartialManifest(root);
  // Vite imports the code, and a test need not give the required settings, so the start is told of neither.
  const manifest = { folder, name: name || "extension", packageJson, permissions, uses };
  const created = createExtension(
    { ...manifest, env },
    {
      // The person gets every message and answers none, as `host.user` does without a script.
      person: (own) => personInChats(own, { deliver: async () => undefined }),
      aroundCall: (own) => afterHooks(tracedCalls(own)),
    },
  );
  setMainExtension(created);
  await start(new Lifecycle(created), manifest, { skipsHooks: true });
  return created;
}

function afterHooks(inner: CallWrapper): CallWrapper {
  return (call, steps) => {
    const starting = kept.hooks?.start();
    return starting ? (call as Call).cancellation.race(starting).then(() => inner(call, steps)) : inner(call, steps);
  };
}

async function end(): Promise<void> {
  kept.end = undefined;
  const { pending, due } = extension.hooks;
  const hasState = hooks.hasRun || pending.length + due.length > 0 || existsSync(state);
  // Nothing is left to advance a fake clock.
  if (hasState) vi.useRealTimers();
  await hooks.stop();
  rmSync(state, { recursive: true, force: true });
  // The next file in this process must not get modules that have stopped, or that hold a path in this folder.
  if (hasState) vi.resetModules();
}
