import { randomUUID } from "node:crypto";
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { afterAll, inject, vi } from "vitest";
import { runningExtension } from "../../core/extension/extension.js";
import { shareWithFirstRelease } from "../../core/extension/first-release.js";
import { applyDefaults } from "../../core/extension/settings.js";
import { STOP_HOOKS_MS } from "../../core/protocol/limits.js";
import { NO_HOST } from "../../host/client/address.js";
import { readPartialManifest } from "../../start/manifest/manifest.js";
import { registerSignatures } from "../../start/modules/prepare.js";
import { LateHooks } from "./late-hooks.js";
import { PROVIDED, type Provided } from "./provided.js";

// Vitest runs this before each test file. With `isolate: false`, one process runs it many times.

const END: unique symbol = Symbol.for("golem-agent-sdk.end-of-test-file");
const slots = globalThis as { [END]?: () => Promise<void> };
// A file that failed to load, or whose tests were all skipped, had no `afterAll`.
await slots[END]?.();

const { root, stateRoot } = inject(PROVIDED as never) as Provided;
const manifest = readPartialManifest(root);
const { permissions, uses } = manifest;
const name = manifest.name || "extension";
const state = join(stateRoot, randomUUID());
const hooks = new LateHooks();
let hasRunHooks = false;

process.env.GOLEM_URL = NO_HOST;
delete process.env.GOLEM_TOKEN;
// Logins are looked for there, and a test must not spend the user's own.
process.env.GOLEM_STATE_DIR = state;
applyDefaults(manifest.env);
Object.assign(runningExtension, { name, permissions, uses });
runningExtension.state.location = { root: state, name };
// The person gets every message and answers none, as `host.user` does without a script.
runningExtension.standIn = { isNeeded: async () => true, deliver: async () => ({}) };
runningExtension.startLate = () => {
  hasRunHooks ||= runningExtension.hooks.pending.length > 0;
  return hooks.start();
};
shareWithFirstRelease();
registerSignatures(root, { locations: new Map(), packages: new Map() });

async function end(): Promise<void> {
  slots[END] = undefined;
  const { pending, due } = runningExtension.hooks;
  const hasState = hasRunHooks || pending.length + due.length > 0 || existsSync(state);
  // Nothing is left to advance a fake clock.
  if (hasState) vi.useRealTimers();
  await hooks.stop();
  rmSync(state, { recursive: true, force: true });
  // The next file in this process must not get modules that have stopped, or that hold a path in this folder.
  if (hasState) vi.resetModules();
}

slots[END] = end;
afterAll(end, 2 * STOP_HOOKS_MS);
