import assert from "node:assert";
import { once } from "node:events";
import { createServer } from "node:http";
import { githubDocument } from "../../scripts/github-openapi.js";
import { golemRequest, jsonOf } from "../calls.js";
import { Connection } from "../connection.js";
import { atMost } from "../report.js";
import { interleave } from "../sampling.js";

const LIMIT_MB = 120;

/** GitHub's operations beside the ten functions. Its requests go to a server on loopback. */
export async function openapi({ workspace, processes, host, quick }) {
  const api = createServer((_request, response) => response.end("answered"));
  await once(api.listen(0, "127.0.0.1"), "listening");
  const settings = { spec: await githubDocument(), baseUrl: `http://127.0.0.1:${api.address().port}` };
  const subjects = { ours: await workspace.ours(), github: await workspace.ours({ openapi: { github: settings } }) };
  const times = await interleave(subjects, { rounds: quick ? 3 : 31 }, (subject) => processes.timeStart(subject));

  const [started, used] = [[], []];
  for (let round = 0; round < (quick ? 1 : 5); round++) {
    const server = await processes.launch(subjects.github);
    started.push(server.memory("VmHWM"));
    const connection = await Connection.open(server.url);
    const call = async (tool, args) =>
      jsonOf(await connection.send(golemRequest(host.token, `/v1/tools/${tool}`, args))).result;
    const [{ name }] = JSON.parse(await call("github_search", { query: "get a repository" }));
    assert.equal(await call("github_call", { name, arguments: { owner: "a", repo: "b" } }), "answered");
    used.push(server.memory("VmHWM"));
    connection.close();
    await server.stop();
  }
  api.close().closeAllConnections();

  const underLimit = { text: `under ${LIMIT_MB} in every run`, holds: Math.max(...started) < LIMIT_MB };
  const rows = [
    {
      title: "Start with GitHub's 1,234 operations, built (ms)",
      samples: { ours: times.github },
      targets: [atMost(3, times.github, times.ours, "ten tools")],
    },
    { title: "Its peak memory, once started (MB)", samples: { ours: started }, targets: [underLimit] },
    { title: "The same after a search and a call (MB)", samples: { ours: used } },
  ];
  return { rows };
}
