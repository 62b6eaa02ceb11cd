import { tellUser } from "../../../core/extension/stderr.js";
import { counted } from "../../../core/util/text.js";
import { readManifest } from "../../../start/manifest/manifest.js";
import { buildApis } from "../../openapi-reader/build.js";
import { buildExtension } from "../../packaging/build.js";
import { buildProgram } from "../../packaging/program.js";

export async function run(folder = "."): Promise<number> {
  const manifest = readManifest(folder);
  const files = [...(await buildExtension(manifest)), ...(await buildApis(manifest))];
  const program = buildProgram(manifest);
  const built = [files.length > 0 && `${counted(files.length, "file")} in dist/`, program && `the program ${program}`];
  const list = built.filter(Boolean).join(", and ");
  tellUser(list ? `Built ${manifest.name}: ${list}.` : `${manifest.name} has no code to build.`);
  return 0;
}
