import { tellUser } from "../../../core/extension/stderr.js";
import { counted } from "../../../core/util/text.js";
import { readManifest } from "../../../start/manifest/manifest.js";
import { buildApis } from "../../openapi-reader/build.js";
import { buildExtension } from "../../packaging/build.js";

export async function run(folder = "."): Promise<number> {
  const manifest = readManifest(folder);
  const files = [...(await buildExtension(manifest)), ...(await buildApis(manifest))];
  tellUser(
    files.length > 0
      ? `Built ${manifest.name}: ${counted(files.length, "file")} in dist/.`
      : `${manifest.name} has no code to build.`,
  );
  return 0;
}
