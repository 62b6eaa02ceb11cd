import { join } from "node:path";
import { exitWithError } from "../../runtime/lifecycle/exit.js";
import { readManifest } from "../../runtime/manifest/manifest.js";
import { writeFiles } from "../../runtime/modules/cache.js";
import { DIST, distFilesOf, isDistFresh, readDistRecord } from "../../runtime/modules/dist.js";
import { locateEntrypoints } from "../../runtime/modules/locate.js";
import { requestFor } from "../../runtime/modules/prepare.js";
import { buildMissingApis } from "../openapi/build.js";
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
