import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import type { ToolSurface } from "../../../core/call/types.js";
import { environmentOf } from "../../../core/environment/env-file.js";
import { findPackage, readText } from "../../../core/environment/package-json.js";
import { tellUser } from "../../../core/extension/stderr.js";
import { SetupError } from "../../../core/protocol/errors.js";
import { extensionNameOf } from "../../../core/protocol/names.js";
import { didYouMean } from "../../../core/util/nearest.js";
import { hostAddressFromEnv } from "../../../host/client/address.js";
import { Client } from "../../../host/client/client.js";
import { describeTools } from "../../../host/remote/directory.js";
import { handOverToOwnCopy } from "../../../start/own-copy.js";
import { settleTools } from "../../../start/start.js";
import { clientText, GENERATED_HEADER } from "../../packaging/generate/client-text.js";
import { withExtension } from "../with-extension.js";

const GRANTS_SHOWN = 20;

export async function run(extension: string, { out }: { out: string }): Promise<number> {
  const file = resolve(out);
  const existing = readText(file);
  if (existing?.trim() && !existing.startsWith(GENERATED_HEADER)) {
    throw new SetupError(
      `${out} was not written by \`golem generate\`, so it is left alone. Choose another file, or delete it.`,
    );
  }
  const folder = existsSync(join(extension, "package.json")) ? extension : findPackage(process.cwd(), extension);
  if (folder) await handOverToOwnCopy(folder);
  const surfaces = folder ? await surfacesInFolder(folder) : await surfacesOfRunning(extension);
  if (surfaces.length === 0) throw new SetupError(`${extension} has no tools to write a client for.`);
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, clientText(surfaces));
  const names = JSON.stringify(surfaces.slice(0, GRANTS_SHOWN).map(({ name }) => name));
  const more = surfaces.length > GRANTS_SHOWN ? `, and so on for ${surfaces.length} tools. A name may have *.` : "";
  tellUser(`Wrote ${out}. Grant the calls that you make in package.json: "golem": { "uses": ${names} }${more}`);
  return 0;
}

function surfacesInFolder(folder: string): Promise<ToolSurface[]> {
  return withExtension(folder, { purpose: "look" }, async (started) => {
    await settleTools(started);
    return started.catalog.surface();
  });
}

async function surfacesOfRunning(name: string): Promise<ToolSurface[]> {
  const { url, token } = hostAddressFromEnv(environmentOf("."));
  const unknown = `${name} is no folder with a package.json, no installed package, and no running extension`;
  const running = await new Client(url, token).extensions().catch((error: Error) => {
    throw new SetupError(`${unknown} (${error.message}).`);
  });
  const registration = running.find((other) => other.name === name || other.name === extensionNameOf(name));
  if (!registration)
    throw new SetupError(
      `${unknown}.${didYouMean(
        name,
        running.map((other) => other.name),
      )}`,
    );
  return describeTools(registration, { token });
}
