import { exitWithError, launch } from "../../dist/internal.js";

// Launches the working directory's extension as `golem` does, with the time limits that its argument gives as JSON.
await launch({}, JSON.parse(process.argv[2])).catch(exitWithError);
