import { createPlugin } from "./plugin.js";

/** A Vite plugin. Its type says no more, so that it fits every version of Vite and needs none installed. */
export interface GolemPlugin {
  name: string;
}

/**
 * Gives tools their signatures, hooks and data folder in the test's own process.
 * @example export default defineConfig({ plugins: [golem()] });
 */
export default function golem(): GolemPlugin {
  return createPlugin();
}
