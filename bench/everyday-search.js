import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, parse, resolve } from "node:path";
import { startHost } from "golem-agent-sdk/testing";

// Measures search on the OpenAPI documents in a folder. bench/README.md says where they and the queries come from.

const QUERIES = JSON.parse(readFileSync(new URL("everyday-queries.json", import.meta.url), "utf8"));

const [, , documents] = process.argv;
if (!documents) {
  console.error(`Give a folder with the OpenAPI documents of ${Object.keys(QUERIES).join(", ")}, as in grocy.json.`);
  process.exit(2);
}

const files = readdirSync(documents).filter((file) => /\.(json|ya?ml)$/.test(file));
// No operation is called.
const apiOf = (file) => ({ spec: resolve(documents, file), baseUrl: "http://127.0.0.1:9", search: true });
const openapi = Object.fromEntries(files.map((file) => [parse(file).name, apiOf(file)]));
const folder = mkdtempSync(join(tmpdir(), "golem-search-"));
writeFileSync(join(folder, "package.json"), JSON.stringify({ name: "apis", version: "1.0.0", golem: { openapi } }));
const host = await startHost({ extensions: [folder] });

try {
  const rows = {};
  for (const api of Object.keys(openapi)) {
    rows[api] = { "bytes of contents": Buffer.byteLength(await host.callAsModel(`${api}_search`, {})) };
    for (const [set, queries] of Object.entries(QUERIES[api] ?? {})) {
      let found = 0;
      for (const [query, ids] of Object.entries(queries)) {
        const hits = await host.call(`${api}_search`, { query });
        if (hits.some(({ name }) => ids.includes(name.slice(api.length + 1)))) found++;
        // Whoever has read the misses of the other set can no longer tune without it.
        else if (set === "tuning") console.log(`${api} misses "${query}"`);
      }
      rows[api][set] = `${found} of ${Object.keys(queries).length}`;
    }
  }
  console.table(rows);
} finally {
  await host.close();
  rmSync(folder, { recursive: true, force: true });
}
