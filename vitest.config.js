import { defineConfig } from "vitest/config";
import { BaseSequencer } from "vitest/node";

const common = {
  globalSetup: "test/support/global-setup.ts",
  testTimeout: 60_000,
  hookTimeout: 120_000,
  // Node loads the build as it is, and as the extensions in a test's process do.
  server: { deps: { external: [/\/dist\/[^/]+\.js$/] } },
};

const OWN_PROJECT = "process,scenarios,slow,installs,templates,day,interop,models,conformance,browser";

/** The tests with real processes take longest, and that of the host's limit. One that began last would leave the other cores with nothing to do. */
class ProcessesFirst extends BaseSequencer {
  async sort(files) {
    const isLong = ({ project, moduleId }) => project.name === "process" || moduleId.endsWith("/host-limit.test.ts");
    return (await super.sort(files)).toSorted((a, b) => isLong(b) - isLong(a));
  }
}

/** The files of these share their workers, since starting one for each would be a fifth of the run. */
const quick = { ...common, isolate: false };

export default defineConfig({
  test: {
    // Much of the time goes to waiting for other processes.
    maxWorkers: 5,
    sequence: { sequencer: ProcessesFirst },
    projects: [
      // These mirror src/, and run the extension in the test's own process.
      { test: { ...quick, name: "main", include: ["test/**/*.test.ts"], exclude: [`test/{${OWN_PROJECT}}/**`] } },
      // These need real processes.
      { test: { ...quick, name: "process", include: ["test/process/**/*.test.ts"] } },
      // These start many processes each, so `npm test` leaves them out.
      { test: { ...quick, name: "scenarios", include: ["test/scenarios/**/*.test.ts"] } },
      // These wait out real time limits, or need more than Node, so `npm test` leaves them out.
      { test: { ...common, name: "slow", include: ["test/slow/**/*.test.ts"] } },
      // These install from package registries, so `npm test` leaves them out.
      { test: { ...common, name: "installs", include: ["test/installs/*.test.ts"] } },
      { test: { ...common, name: "templates", include: ["test/templates/*.test.ts"] } },
      // CI runs this beside the others, so it takes its ports from the range of a worker that they do not have.
      { test: { ...common, name: "day", include: ["test/day/*.test.ts"], env: { TEST_PORT_RANGE: "20" } } },
      { test: { ...common, name: "interop", include: ["test/interop/*.test.ts"] } },
      { test: { ...common, name: "models", include: ["test/models/*.test.ts"] } },
      // These need Chromium.
      { test: { ...common, name: "browser", include: ["test/browser/*.test.ts"] } },
      // The MCP conformance suite needs Node 24.
      { test: { ...common, name: "conformance", include: ["test/conformance/*.test.ts"] } },
    ],
  },
});
