import { randomBytes } from "node:crypto";
import { writeSync } from "node:fs";
import { finished } from "node:stream/promises";
import { environmentOf } from "../../../core/environment/env-file.js";
import { runningExtension } from "../../../core/extension/extension.js";
import { SetupError, UsageError } from "../../../core/protocol/errors.js";
import type { Serving } from "../../../features/mcp/server/server.js";
import { STOP_SIGNALS } from "../../../start/launcher.js";
import { type LoadedExtension, settleTools } from "../../../start/load.js";
import { readManifest } from "../../../start/manifest/manifest.js";
import { inChildProcess, type Output } from "../isolate.js";
import { withExtension } from "../with-extension.js";

interface Flags {
  http?: number;
  auth: boolean;
}

export function run(folder: string | undefined = ".", { http, auth }: Flags): Promise<number> {
  if (!auth && http === undefined)
    throw new UsageError("--no-auth is only for --http. Add --http <port>, or leave it out.");
  return inChildProcess(folder, (output) => {
    // It is read before any of the author's code runs, which might log it.
    const given = environmentOf(readManifest(folder).folder).GOLEM_MCP_TOKEN?.trim() || undefined;
    runningExtension.secrets.add(given);
    return http === undefined ? onStdio(folder, output) : onHttp(folder, http, auth ? tokenOf(given) : undefined);
  });
}

function onStdio(folder: string, output: Output): Promise<number> {
  const transport = import("../../../features/mcp/server/stdio.js");
  return withExtension(folder, "serve", async (extension) => {
    (await transport).serveOnStdio(servingOf(extension), process.stdin, output);
    await finished(process.stdin).catch(() => {});
    return 0;
  });
}

function onHttp(folder: string, port: number, token: Token | undefined): Promise<number> {
  const transport = import("../../../features/mcp/server/http/listen.js");
  return withExtension(folder, "serve", async (extension) => {
    // The programs and MCP servers that the tools start must not inherit the way to call them.
    delete process.env.GOLEM_MCP_TOKEN;
    const { url, close } = await (await transport).serveOnHttp(servingOf(extension), port, token?.value);
    const stopped = new Promise((resolve) => {
      for (const signal of STOP_SIGNALS) process.once(signal, resolve);
    });
    const access = token?.notice ?? "No token is asked for, so any program on this machine can call the tools.";
    // `process.stderr` would hide the token.
    writeSync(2, `Serving MCP at ${url}\n${access}\n`);
    await stopped;
    close();
    return 0;
  });
}

interface Token {
  value: string;
  notice: string;
}

function tokenOf(given: string | undefined): Token {
  if (given && !/^[ -~]+$/.test(given))
    throw new SetupError("GOLEM_MCP_TOKEN holds a character that cannot go in a header. Use only printable ASCII.");
  if (given) return { value: given, notice: "Clients must send GOLEM_MCP_TOKEN as a bearer token." };
  const value = randomBytes(24).toString("hex");
  runningExtension.secrets.add(value);
  return { value, notice: `Token: ${value}` };
}

function servingOf(extension: LoadedExtension): Serving {
  const { catalog, manifest } = extension;
  const version = manifest.packageJson.version ?? "0.0.0";
  return { catalog, name: manifest.name, version, ready: settleTools(extension) };
}
