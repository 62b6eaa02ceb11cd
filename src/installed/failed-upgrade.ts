import { join } from "node:path";
import { readRecord, replacePrivateFile } from "../core/extension/state-files.js";

const FORMAT = 1;

/** An upgrade that was undone. The record stays until the next install. */
export interface FailedUpgrade {
  /** Of the release that failed. */
  version: string;
  time: string;
  reason: string;
  /** The folder that has its data, if it came as far as to have any. */
  keptIn?: string;
}

export const failedUpgradeFile = (stateFolder: string): string => join(stateFolder, "failed-upgrade.json");

export function readFailedUpgrade(stateFolder: string): FailedUpgrade | undefined {
  return readRecord(failedUpgradeFile(stateFolder), FORMAT);
}

export function saveFailedUpgrade(stateFolder: string, failed: FailedUpgrade): void {
  replacePrivateFile(failedUpgradeFile(stateFolder), `${JSON.stringify({ format: FORMAT, ...failed })}\n`);
}

export function describeFailedUpgrade(name: string, { version, reason, keptIn }: FailedUpgrade): string {
  const kept = keptIn ? ` What ${version} left is kept in ${keptIn}` : "";
  return `The upgrade of ${name} to ${version} was undone: ${reason}\nThe version before is back, with its data as it was.${kept}`;
}
