import { olderLauncher, runningExtension } from "./extension.js";

// The first release kept an extension's state in these slots. A library of tools may still bring a copy of it.
const slots = globalThis as Record<symbol, { name?: string } | object | undefined>;
const slotOf = (key: string): symbol => Symbol.for(`golem-agent-sdk.state.${key}`);

/** Lets such a copy see the manifest's rules and the signatures, whose shapes have only grown. */
export function shareWithFirstRelease(): void {
  slots[slotOf("extension")] = runningExtension;
  slots[slotOf("signatures")] = runningExtension.signatures;
}

/** Its `golem` cannot drive our tool sets, and would never run a hook. */
export function refuseFirstReleaseLauncher(): void {
  const state = slots[slotOf("extension")];
  if (!state || state === runningExtension || !("name" in state)) return;
  throw olderLauncher();
}
