import { join } from "node:path";
import { readManifest } from "../../start/manifest/manifest.js";
import { writeFiles } from "../../start/modules/cache.js";
import { DIST, distFilesOf, isDistFresh, readDistRecord } from "../../start/modules/dist.js";
import { locateEntrypoints } from "../../start/modules/locate.js";
import { requestFor } from "../../start/modules/prepare.js";
import { exitWithError } from "../../start/process/exit.js";
import { buildMissingApis } from "../openapi-reader/build.js";
import { compile } from "./compile.js";

// Gives a build to each package of the working folder's extension that lacks one. `golem install` runs the extension's
// own copy of this program, whose build that copy is sure to read. So its name, and this way to call it, must stay.

try {
  const manifest = readManifest(".");
  await buildMissingApis(manifest);
  const locations = await locateEntrypoints(manifest, readDistRecord);
  for (const root of new Set([...locations.values()].map((location) => location.root))) {
    const request = requestFor(root, manifest, locations);
    const record = readDistRecord(root);
    if (record && isDistFresh(root, record, request.entries)) continue;
    writeFiles(join(root, DIST), distFilesOf(await compile({ ...request, target: "install" })));
  }
} catch (error) {
  await exitWithError(error);
}
