import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { extension } from "../../support/project.js";
import { gone, hostFor, launch, post } from "../../support/running.js";
import { stubbornFamily } from "../../support/stubborn-family.js";

test("a SIGKILL of the extension ends the whole process group of its programs", async () => {
  const folder = extension(`import { bash } from "golem-agent-sdk";\nexport const tools = [bash()];`);
  const own = await hostFor();
  const { child } = await launch(own, folder);
  const { args, pids } = stubbornFamily();
  const calling = post(own, "/v1/tools/bash", args);
  const family = await pids();
  await own.call("bash", { script: "# Once this is answered, the guard has been told of the script." });
  child.kill("SIGKILL");
  await expect(calling).rejects.toThrow();
  await gone(...family);
});

const LIBRARY = `import { appendFileSync } from "node:fs";
export const tools = {
  pid: () => process.pid,
  crash() { appendFileSync("crashes", "x"); process.kill(process.pid, "SIGKILL"); },
};`;

const READER = `import { remoteTool } from "golem-agent-sdk";
export const tools = { relay: (name: string) => remoteTool(name).call().catch(({ kind, message }) => ({ kind, message })) };`;

test("a tool is followed to its new port, and a call that may have run is not repeated", async () => {
  const own = await hostFor(extension(READER, { name: "reader", golem: { uses: ["pid", "crash"] } }));
  const folder = extension(LIBRARY, { name: "library" });
  const first = await launch(own, folder);
  expect(await own.call("relay", { name: "pid" })).toBe(first.child.pid);
  first.child.kill("SIGKILL");
  await gone(first.child.pid);
  const second = await launch(own, folder);
  expect(await own.call("relay", { name: "pid" })).toBe(second.child.pid);

  expect(await own.call("relay", { name: "crash" })).toMatchObject({
    kind: "unavailable",
    message: expect.stringMatching(/may have run/),
  });
  await launch(own, folder);
  await own.call("relay", { name: "pid" });
  expect(readFileSync(join(folder, "crashes"), "utf8")).toBe("x");
});
