import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { temporaryFolder, write } from "./project.js";

/** Records each request. `answers` has `[status, headers, body]` by path, or a function that gives that, and any other path gets `{}`. */
export async function startApi(answers = {}) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const { method, url, headers } = request;
    const bytes = await buffer(request);
    requests.push({ method, url, headers, bytes, body: bytes.toString() });
    const answer = answers[url.split("?")[0]] ?? [200, JSON_TYPE, "{}"];
    const [status, more, body] = typeof answer === "function" ? answer(request) : answer;
    response.writeHead(status, more).end(body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => server.close().closeAllConnections();
  return { url: `http://127.0.0.1:${server.address().port}`, requests, answers, close };
}

export const JSON_TYPE = { "content-type": "application/json" };
export const TEXT = { type: "string" };

export const variable = (name) => `\${${name}}`;
export const object = (properties, more) => ({ type: "object", properties, ...more });
export const ref = (name) => ({ $ref: `#/components/schemas/${name}` });
export const bodyOf = (type, schema, more) => ({ required: true, content: { [type]: { schema, ...more } } });

/** `operations` has `[method, path, the rest]` by id. */
export function documentOf(operations, more = {}) {
  const paths = {};
  for (const [operationId, [method, path, rest]] of Object.entries(operations))
    paths[path] = { ...paths[path], [method]: { operationId, responses: {}, ...rest } };
  return { openapi: "3.0.3", info: { title: "Sample", version: "1" }, paths, ...more };
}

/** An extension of one API, `api`, whose document is `api.json` unless the settings name another. */
export function apiExtension(document, settings = {}, { files, golem } = {}) {
  const openapi = { api: { spec: "api.json", baseUrl: "http://127.0.0.1:9", ...settings } };
  const packageJson = { name: "sample", version: "1.0.0", golem: { openapi, ...golem } };
  return write(temporaryFolder(), { "package.json": packageJson, ...(document && { "api.json": document }), ...files });
}
