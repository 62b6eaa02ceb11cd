import { SetupError } from "../protocol/errors.js";
import { runningExtension } from "./extension.js";

// The first release kept an extension's state in these slots. A library of tools may still bring a copy of it.
const slots = globalThis as Record<symbol, { name?: string } | object | undefined>;
const slotOf = (key: string): symbol => Symbol.for(`golem-agent-sdk.state.${key}`);

/** Lets such a copy see the manifest's rules, the secrets and the signatures, whose shapes have only grown. */
export function shareWithFirstRelease(): void {
  slots[slotOf("extension")] = runningExtension;
  slots[slotOf("secrets")] = runningExtension.secrets;
  slots[slotOf("signatures")] = runningExtension.signatures;
}

/** Its `golem` cannot drive our tool sets, and would never run a hook. */
export function refuseFirstReleaseLauncher(): void {
  const state = slots[slotOf("extension")];
  if (!state || state === runningExtension || !("name" in state)) return;
  throw new SetupError(
    "this extension imports a newer golem-agent-sdk than the `golem` that started it. " +
      "Upgrade that one, or use the project's own: npx golem",
  );
}
