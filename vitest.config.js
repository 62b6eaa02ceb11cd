import { defineConfig } from "vitest/config";

const common = { globalSetup: "test/support/global-setup.ts", testTimeout: 60_000, hookTimeout: 120_000 };

export default defineConfig({
  test: {
    // Most of the time goes to waiting for other processes.
    maxWorkers: 3,
    projects: [
      { test: { ...common, name: "main", include: ["test/**/*.test.ts"], exclude: ["test/{templates,interop}/**"] } },
      // These two install from package registries, so `npm test` leaves them out.
      { test: { ...common, name: "templates", include: ["test/templates/*.test.ts"] } },
      { test: { ...common, name: "interop", include: ["test/interop/*.test.ts"] } },
    ],
  },
});
