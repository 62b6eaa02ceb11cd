import { tellUser } from "../../../core/extension/log.js";
import { readManifest } from "../../../start/manifest/manifest.js";
import { buildApis } from "../../openapi-reader/build.js";
import { buildExtension } from "../../packaging/build.js";

export async function run(folder = "."): Promise<number> {
  const manifest = readManifest(folder);
  const files = [...(await buildExtension(manifest)), ...(await buildApis(manifest))];
  tellUser(
    files.length > 0
      ? `Built ${manifest.name}: ${files.length} ${files.length === 1 ? "file" : "files"} in dist/.`
      : `${manifest.name} has no code to build.`,
  );
  return 0;
}
