import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { hostHere, listHere } from "../../../support/in-process.js";
import { mistakeOf } from "../../../support/launch-here.js";
import { arrival, namesIn, onlyServers, script, variable } from "../../../support/mcp-imports.js";
import { write } from "../../../support/project.js";
import { eventually } from "../../../support/running.js";

// Configurations as they are pasted from other MCP clients.

const plain = (more = {}, args = []) => script("plain-server.js", ["", ...args], more);

test("an editor's variables are filled in, and a script's own are left", async () => {
  const shell = ["WORD:0:3", "#WORD", "input:+x", "file%.txt", "1", "name:start:2"].map(variable);
  const args = [...["env:WORD", "env:UNSET:-else", "workspaceFolder", "userHome"].map(variable), ...shell];
  const folder = onlyServers({ s: plain({}, args) });
  const host = await hostHere(folder, { env: { WORD: "hello" } });
  await arrival(host, "s_args");
  expect(await host.call("s_args")).toBe(["hello", "else", folder, process.env.HOME, ...shell].join(" "));
});

test("dataDir is the extension's data folder, which is made for the server", async () => {
  const host = await hostHere(onlyServers({ s: plain({ cwd: variable("dataDir") }, [`${variable("dataDir")}/a.db`]) }));
  await arrival(host, "s_args");
  const data = join(host.stateDir, "bridge", "data");
  expect([await host.call("s_args"), await host.call("s_cwd")]).toEqual([join(data, "a.db"), data]);
});

test.each([
  [{ args: [variable("input:api-key")] }, `Write ${variable("API_KEY")}, and declare API_KEY in golem.env.`],
  [{ env: { KEY: variable("vault:token") } }, "which only another program can fill in"],
  [{ env: { KEY: variable("user_config.key") } }, "which only another program can fill in"],
  [{ env: { KEY: variable("env:ABSENT") } }, '"s" needs ABSENT'],
  [{ env: { KEY: variable("env:GOLEM_TOKEN") } }, "only for the host"],
  [{ exlude: ["wipe"] }, 'unknown key "exlude". Did you mean "exclude"?'],
  [{ agrs: [] }, 'Did you mean "args"?'],
  [{ timeout: "soon" }, "timeout must be a number above 0"],
  [{ url: "http://127.0.0.1:9" }, 'has "command" and "url"'],
])("%j is refused", async (more, message) => {
  expect(await mistakeOf(listHere(onlyServers({ s: plain(more) })))).toContain(message);
});

test("cwd, envFile, timeout and disabled work, and keys with no meaning here get one warning", async () => {
  const { args } = plain();
  const pasted = {
    ...{ command: "local-node", args, cwd: "~", envFile: `${variable("workspaceFolder")}/server.env`, timeout: 600 },
    ...{ env: { PORT: 8080, BOTH: "env" }, disabled: false, disabledTools: ["wipe"] },
    ...{ autoApprove: [variable("input:unused")], tags: [] },
  };
  const off = plain({ disabled: true }, [variable("ABSENT"), variable("input:key")]);
  const folder = write(onlyServers({ s: pasted, off, quick: plain({ timeout: 0.05, include: ["hang"] }) }), {
    "server.env": '\ufeffFIRST=one\r\n  \r\n  # a comment\r\nSECOND="two words"\r\nBOTH=file\r\n',
  });
  mkdirSync(join(folder, "node_modules/.bin"), { recursive: true });
  symlinkSync(process.execPath, join(folder, "node_modules/.bin/local-node"));
  const host = await hostHere(folder);
  for (const name of ["s_cwd", "quick_hang"]) await arrival(host, name);

  expect(await host.call("s_cwd")).toBe(process.env.HOME);
  const values = await Promise.all(["FIRST", "SECOND", "BOTH", "PORT"].map((name) => host.call("s_env", { name })));
  expect(values).toEqual(["one", "two words", "env", "8080"]);
  await expect(host.call("quick_hang")).rejects.toMatchObject({ kind: "timeout" });
  expect(namesIn(host).filter((name) => /^off_|wipe/.test(name))).toEqual([]);
  await eventually(() => expect(host.output().match(/"autoApprove" and "tags" are ignored/g)).toHaveLength(1));
});

test("a cwd, an envFile or a url that is wrong is named", async () => {
  const servers = { a: plain({ cwd: "nowhere" }), b: plain({ envFile: "none.env" }), c: { serverUrl: "wiki/mcp" } };
  const { output } = await listHere(onlyServers(servers));
  expect(output).toMatch(/"a" failed: its cwd, .*nowhere, is no folder/);
  expect(output).toMatch(/"b" failed: its envFile, .*none.env, does not exist/);
  expect(output).toMatch(/"c" failed: its url must be an address/);
});
