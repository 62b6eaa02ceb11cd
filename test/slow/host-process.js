// The embedded host as a process that can be killed. It prints each request's route as it arrives.

import { subscribe } from "node:diagnostics_channel";
import { writeSync } from "node:fs";
import { startHost } from "golem-agent-sdk/testing";

subscribe("http.server.request.start", ({ request }) => writeSync(1, `${request.method} ${request.url}\n`));

const [port, token] = process.argv.slice(2);
const host = await startHost({ extensions: [], port: Number(port), token });
writeSync(1, `listening at ${host.url}\n`);
process.stdin.on("end", () => process.exit()).resume();
