import { expect, test } from "vitest";
import { arrival, onlyServers } from "../support/mcp-imports.js";
import { serve, startAsHost } from "../support/packaging/host-launch.js";
import { SDK } from "../support/packaging/sdk.js";
import { editPackageJson, isSettled, mirrorForFile, statusOf, succeeds, userOf } from "../support/packaging/user.js";
import { eventually, hostFor } from "../support/running.js";

const mirror = await mirrorForFile();
const SERVER = "@modelcontextprotocol/server-memory";

function versionOf(version, golem) {
  const folder = onlyServers({ memory: { command: "node", args: [`../${SERVER}/dist/index.js`] } }, golem);
  return editPackageJson(folder, { version, dependencies: { [SERVER]: SDK.devDependencies[SERVER] } });
}

test("server-memory, which writes beside its code, keeps its graph through a good upgrade, a failed one, a rollback and a removal", async () => {
  const user = userOf(mirror);
  const install = (...args) => succeeds(user.golem(["install", versionOf(...args), "--force"]));
  /** Starts it, adds a name to the graph, and gives its version with all the names. */
  async function remember(name) {
    const { host, kill } = await serve(user.extensions);
    await arrival(host, "memory_read_graph");
    await host.call("memory_create_entities", { entities: [{ name, entityType: "city", observations: [] }] });
    const { entities } = await host.call("memory_read_graph");
    const [{ version }] = (await statusOf(user)).extensions;
    await kill();
    return [version, ...entities.map((entity) => entity.name)].join(" ");
  }

  await install("1.0.0");
  expect(await remember("Lima")).toBe("1.0.0 Lima");
  await install("2.0.0");
  expect(await remember("Oslo")).toBe("2.0.0 Lima Oslo");
  const running = await serve(user.extensions);
  await eventually(() => expect(isSettled(user, "bridge")).toBe(true));
  await running.kill();

  await install("3.0.0", { env: { NOT_GIVEN: { required: true } } });
  expect(await startAsHost(user.extensions, await hostFor())).toMatchObject({ hasRegistered: false });
  expect(await remember("Rome")).toBe("2.0.0 Lima Oslo Rome");

  await succeeds(user.golem(["rollback", "bridge"]));
  expect(await remember("Kyiv")).toBe("1.0.0 Lima Oslo Rome Kyiv");

  await succeeds(user.golem(["uninstall", "bridge"]));
  await install("4.0.0");
  expect(await remember("Bern")).toBe("4.0.0 Lima Oslo Rome Kyiv Bern");
});
