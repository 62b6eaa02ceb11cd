import { execa } from "execa";
import { expect, test } from "vitest";
import { ROOT } from "../../support/project.js";

test("the kit's memory grows no faster than its conversation", async () => {
  const script = `import { startHost } from "golem-agent-sdk/testing";
const host = await startHost({ extensions: [] });
const heapAfter = async (turns) => {
  for (let turn = 0; turn < turns; turn++) { host.script("reply"); await host.send("turn"); }
  gc();
  return process.memoryUsage().heapUsed;
};
const [start, half, whole] = [await heapAfter(10), await heapAfter(1000), await heapAfter(1000)];
console.log(JSON.stringify([(whole - half) / (half - start), host.modelRequests[5].messages.length]));
await host.close();`;
  const { stdout } = await execa(process.execPath, ["--expose-gc", "--input-type=module", "-e", script], { cwd: ROOT });
  const [growth, messages] = JSON.parse(stdout);
  // The second thousand would take three times what the first took, if the growth were quadratic.
  expect([growth < 1.5, messages]).toEqual([true, 12]);
});
