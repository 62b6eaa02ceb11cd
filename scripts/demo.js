import { fileURLToPath } from "node:url";
import { startHost } from "golem-agent-sdk/testing";

const host = await startHost({ extensions: [fileURLToPath(new URL("../templates/tools", import.meta.url))] });
try {
  console.log(`The embedded host is at ${host.url}, and templates/tools runs as its child process.`);
  console.log("The host's built-in provider is not a language model: it calls the tool that a message names.");
  for (const message of ["convert value=26.2 from=mi to=km", 'timeIn {"zone": "Asia/Tokyo"}']) {
    const { calls, reply } = await host.send(message);
    console.log(`\n> ${message}`);
    for (const { name, args, result } of calls) console.log(`  tool call: ${name} ${args} → ${result}`);
    console.log(`  reply: ${reply}`);
    if (calls.length === 0 || reply.startsWith("error:")) process.exitCode = 1;
  }
} finally {
  await host.close();
}
