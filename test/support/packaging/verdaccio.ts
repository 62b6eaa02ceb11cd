import { fork } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { afterAll } from "vitest";
import { temporaryFolder, write } from "../project.js";
import { SDK } from "./sdk.js";
import { userOf } from "./user.js";

/** A real registry for one test file. It holds this package and `@acme/*` itself, and gets the rest from the mirror. */
export async function verdaccioForFile(mirror) {
  const storage = temporaryFolder();
  const own = { access: "$all", publish: "$authenticated" };
  const config = {
    self_path: storage,
    configPath: join(storage, "config.yaml"),
    storage,
    auth: { htpasswd: { file: join(storage, "htpasswd") } },
    uplinks: { mirror: { url: mirror.url, timeout: "5m", maxage: "1h", no_proxy: "127.0.0.1" } },
    packages: { "@acme/*": own, [SDK.name]: own, "**": { access: "$all", proxy: "mirror" } },
    web: { enable: false },
    log: { type: "stdout", level: "fatal" },
  };
  const child = fork(new URL("./verdaccio-process.js", import.meta.url), [JSON.stringify(config)], { execArgv: [] });
  afterAll(() => void child.kill("SIGKILL"));
  const [port] = await once(child, "message");
  const url = `http://127.0.0.1:${port}`;

  const account = await fetch(`${url}/-/user/org.couchdb.user:author`, {
    method: "PUT",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ name: "author", password: "only-for-this-test" }),
  });
  const { token } = await account.json();
  return {
    url,
    storage,
    packument: async (name) => (await fetch(`${url}/${name}`)).json(),
    loggedInUser: () =>
      userOf({ url }, write(temporaryFolder(), { ".npmrc": `//127.0.0.1:${port}/:_authToken=${token}\n` })),
  };
}
