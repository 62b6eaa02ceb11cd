/** A function given to `onStart` or `onStop`. */
export interface Hook {
  kind: "start" | "stop";
  /** Such as `the start hook at /app/index.ts:4`. */
  label: string;
  /** Of several copies of the extension, only one at a time runs it. */
  isExclusive?: boolean;
  /** Only a start hook is given the context. */
  run(context: { signal: AbortSignal }): unknown;
}

/** What an extension has asked to have run when it starts and stops. */
export class Hooks {
  phase: "loading" | "starting" | "started" = "loading";
  /** In the order given. A stop hook belongs to the start hooks before it, and is due once they have run. */
  readonly pending: Hook[] = [];
  readonly due: Hook[] = [];

  add(hook: Hook): void {
    if (hook.kind === "stop" && this.phase !== "loading") this.due.push(hook);
    else this.pending.push(hook);
  }
}
