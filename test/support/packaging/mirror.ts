import { createHash } from "node:crypto";
import { once } from "node:events";
import { createReadStream, existsSync, mkdirSync, readdirSync, readFileSync, renameSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { create, list } from "tar";
import { ROOT, temporaryFolder } from "../project.js";

const readJson = (file) => JSON.parse(readFileSync(file, "utf8"));

export const SHARED = join(tmpdir(), "packaging");

/** Made once for all test files. It is kept under its name only when whole. */
export async function sharedFile(name, make) {
  const file = join(SHARED, name);
  if (existsSync(file)) return file;
  mkdirSync(join(file, ".."), { recursive: true });
  const draft = join(temporaryFolder(), basename(name));
  await make(draft);
  if (!existsSync(file)) renameSync(draft, file);
  return file;
}

export async function tarFolder(folder, file) {
  const entries = readdirSync(folder).filter((entry) => entry !== "node_modules");
  // A package manager may have made hard links, which npm would skip.
  const linkCache = Object.assign(new Map(), { set() {} });
  await create({ file, cwd: folder, prefix: "package", portable: true, gzip: { level: 1 }, linkCache }, entries);
  return file;
}

/** The files of a tarball, by their paths in the package. */
export function filesIn(tarball) {
  const files = {};
  const onReadEntry = (entry) => {
    const chunks = [];
    entry.on("data", (chunk) => chunks.push(chunk));
    entry.on("end", () => {
      files[entry.path.replace(/^package\//, "")] = Buffer.concat(chunks).toString();
    });
  };
  list({ file: tarball, sync: true, onReadEntry });
  return files;
}

/** A read-only npm registry on loopback. It serves what the repository has installed, and what `add` is given. */
export async function startMirror() {
  const folders = Object.keys(readJson(join(ROOT, "package-lock.json")).packages).filter(Boolean);
  const added = [];
  const tarballs = new Map();
  const installed = new Map();

  function versionOf(manifest, file) {
    const path = `/${manifest.name}/-/${basename(manifest.name)}-${manifest.version}.tgz`;
    tarballs.set(path, file);
    const bytes = readFileSync(file);
    const hash = (algorithm, encoding) => createHash(algorithm).update(bytes).digest(encoding);
    const dist = {
      tarball: mirror.url + path,
      integrity: `sha512-${hash("sha512", "base64")}`,
      shasum: hash("sha1", "hex"),
    };
    return { ...manifest, dist };
  }

  function installedVersions(name) {
    const copies = folders.filter(
      (folder) => folder.endsWith(`node_modules/${name}`) && existsSync(join(ROOT, folder)),
    );
    return Promise.all(
      copies.map(async (folder) => {
        const manifest = readJson(join(ROOT, folder, "package.json"));
        const make = (draft) => tarFolder(join(ROOT, folder), draft);
        return versionOf(manifest, await sharedFile(`${name}-${manifest.version}.tgz`, make));
      }),
    );
  }

  const server = createServer(async (request, response) => {
    const path = decodeURIComponent(new URL(request.url, mirror.url).pathname);
    mirror.requests.push(`${request.method} ${path}`);
    await mirror.gate?.(path);
    if (request.method !== "GET") return response.writeHead(405).end();
    if (tarballs.has(path)) return createReadStream(tarballs.get(path)).pipe(response);
    const name = path.slice(1);
    if (!installed.has(name)) installed.set(name, installedVersions(name));
    const all = [...(await installed.get(name)), ...added.filter((version) => version.name === name)];
    const versions = Object.fromEntries(all.map((version) => [version.version, version]));
    const body = all.length ? { name, versions, "dist-tags": { latest: all.at(-1).version } } : { error: "not found" };
    response.writeHead(all.length ? 200 : 404, { "content-type": "application/json", "cache-control": "no-store" });
    response.end(JSON.stringify(body));
  });
  // On a busy machine, a request could meet an idle socket just as it closed.
  server.keepAliveTimeout = 0;
  await once(server.listen(0, "127.0.0.1"), "listening");

  const mirror = {
    url: `http://127.0.0.1:${server.address().port}`,
    requests: [],
    /** Each request waits for this. */
    gate: undefined,
    add: (tarball) => added.push(versionOf(JSON.parse(filesIn(tarball)["package.json"]), tarball)),
    close() {
      server.close().closeAllConnections();
    },
  };
  return mirror;
}
