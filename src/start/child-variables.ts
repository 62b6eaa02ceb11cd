// The environment variables by which a process of ours tells an extension that it starts how to run.

/** Set by our own supervisor, which has a message channel to the extension. The real host has none. */
export const SUPERVISED = "GOLEM_SUPERVISED";

/**
 * Set beside it when the extension is to run for real. Without it the start is a trial, which runs no hooks: that is
 * the only start that the first release's supervisor makes of a later release.
 */
export const LAUNCH = "GOLEM_LAUNCH";
/**
 * `"snapshot"` makes the extension wait for a `restore`. `"live"` has the supervisor compile for it. So does `"standby"`,
 * which also loads what it can without running it, and waits for `begin`.
 */
export type LaunchKind = "disk" | "snapshot" | "live" | "standby";

/** Set beside it when the supervisor wants a report of each event, for the inspector. */
export const REPORTS = "GOLEM_REPORTS";

/** Tells `golem list`, `call` and `mcp` that their result goes to file descriptor 3. */
export const RESULT_OUTPUT = "GOLEM_SHIELDED";

/** Set by a parent of ours that has a port for a debugger. With `"break"`, the extension waits for one. */
export const INSPECT = "GOLEM_INSPECT";
export type InspectMode = "run" | "break";

export function takeInspectMode(): InspectMode | undefined {
  const mode = process.env[INSPECT] as InspectMode | undefined;
  // A tool that runs `golem` must not pass it on.
  delete process.env[INSPECT];
  return process.send && mode;
}

/** Whether Node itself was told to open its inspector. */
export function hasNodeInspectFlag(): boolean {
  return /(^|\s)--inspect(-brk|-wait)?(=|\s|$)/.test(`${process.execArgv.join(" ")} ${process.env.NODE_OPTIONS}`);
}
