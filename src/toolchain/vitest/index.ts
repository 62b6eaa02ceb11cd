import { createPlugins } from "./plugin.js";

// The type says no more than this, so that it fits every version of Vite and needs none installed.
type VitePlugin = { name: string }[];

/**
 * Gives tools their signatures, hooks and data folder in the test's own process.
 * @example export default defineConfig({ plugins: [golem()] });
 */
export default function golem(): VitePlugin {
  return createPlugins();
}
