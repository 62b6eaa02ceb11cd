import { createPlugins } from "./plugin.js";

// The type says no more than this, so that it fits every version of Vite and needs none installed.
type VitePlugin = { name: string }[];

/**
 * Makes the Vitest plugin. With it, a test can import tools and call them in its own process, and they have their
 * schemas, their hooks and a temporary data folder.
 * @example
 * import golem from "golem-agent-sdk/vitest";
 * import { defineConfig } from "vitest/config";
 *
 * export default defineConfig({ plugins: [golem()] });
 */
export default function golem(): VitePlugin {
  return createPlugins();
}
