import { refuse, word } from "../core/protocol/shape.js";
import { readEntrypoint } from "./manifest/entrypoint.js";
import type { Component, Overrides } from "./manifest/manifest.js";

export type LaunchFlags = Overrides & { detached?: boolean };

function readComponent(value: string, flag: string): Component {
  const [, id, entrypoint] = /^\s*([^=]*[^=\s])\s*=(.+)$/s.exec(value) ?? [];
  if (!id) refuse(flag, 'id=module:Class, such as "echo=./src/index.ts:Echo"', value);
  return { id, entrypoint: readEntrypoint(entrypoint, flag) };
}

export const LAUNCH_FLAGS = { name: word, tools: readEntrypoint, provider: readComponent, channel: readComponent };

/** `undefined` for anything but distinct, valid `--flag value` pairs: the full parser then explains or runs it. */
export function plainLaunchFlags(args: string[]): LaunchFlags | undefined {
  const flags: Record<string, unknown> = {};
  for (let index = 0; index < args.length; index += 2) {
    const [flag = "", value = "-"] = args.slice(index);
    const key = flag.slice(2) as keyof typeof LAUNCH_FLAGS;
    if (!flag.startsWith("--") || !Object.hasOwn(LAUNCH_FLAGS, key) || key in flags || value.startsWith("-"))
      return undefined;
    try {
      flags[key] = LAUNCH_FLAGS[key](value, flag);
    } catch {
      return undefined;
    }
  }
  return flags;
}
