import golem from "golem-agent-sdk/vitest";
import { defineConfig } from "vitest/config";

export default defineConfig({
  plugins: [golem()],
  test: { coverage: { include: ["src/**/*.ts"] } },
});
