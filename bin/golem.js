#!/usr/bin/env node
const runsAgain = ["call", "list", "mcp"].includes(process.argv[2]) && !process.env.GOLEM_SHIELDED;
if (runsAgain) await import("../dist/quick-relaunch.js");
await import("../dist/cli.js");
