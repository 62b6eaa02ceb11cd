import { incompatibleCopy } from "../core/environment/own-package.js";
import type { SourceFailure, ToolAccess } from "../core/extension/events.js";
import type { Extension } from "../core/extension/extension.js";
import type { Registration } from "../core/protocol/wire.js";

// `golem install` and `golem check` try an extension with the extension's own copy of this package, which may be of
// another release. So the variable and the messages of a trial may only grow.

/** Set for a trial, which runs no hooks and no channel, and has a message channel to its parent. */
export const TRIAL = "GOLEM_SUPERVISED";

export type TrialNews =
  | { type: "registered"; registration: Registration }
  | { type: "tools-known"; tools: ToolAccess[]; uselessRules: string[] }
  | { type: "settled" }
  | { type: "source-failed"; source: string; message: string; cause?: SourceFailure };

export function isTrial(): boolean {
  const isSet = Boolean(process.env[TRIAL] && process.send);
  // A tool that runs `golem` must not pass it on.
  delete process.env[TRIAL];
  // The `golem dev` of a release that did not hand itself over sets this too, and wants more than a trial.
  if (isSet && process.env.GOLEM_LAUNCH) throw incompatibleCopy();
  return isSet;
}

export function reportTrial({ events }: Extension): void {
  const tell = (news: TrialNews): void => void process.send?.(news, undefined, undefined, () => {});
  events
    .on("registered", (registration) => tell({ type: "registered", registration }))
    .on("tools-known", (tools, { uselessRules }) => tell({ type: "tools-known", tools, uselessRules }))
    .on("settled", () => tell({ type: "settled" }))
    .on("source-failed", (source, message, cause) => tell({ type: "source-failed", source, message, cause }));
}
