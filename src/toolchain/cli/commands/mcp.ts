import { randomBytes } from "node:crypto";
import { writeSync } from "node:fs";
import { finished } from "node:stream/promises";
import { environmentOf } from "../../../core/environment/env-file.js";
import { SetupError, UsageError } from "../../../core/protocol/errors.js";
import { personInClients } from "../../../features/mcp/server/person.js";
import type { McpOffer } from "../../../features/mcp/server/server.js";
import { readManifest } from "../../../start/manifest/manifest.js";
import { STOP_SIGNALS } from "../../../start/process/launcher.js";
import type { Started } from "../../../start/start.js";
import { settleTools } from "../../../start/start.js";
import { inChildProcess, type Output } from "../isolate.js";
import { withExtension } from "../with-extension.js";

interface Flags {
  http?: number;
  auth: boolean;
}

export function run(folder: string | undefined = ".", { http, auth }: Flags): Promise<number> {
  if (!auth && http === undefined)
    throw new UsageError("--no-auth is only for --http. Add --http <port>, or leave it out.");
  return inChildProcess((output) => {
    const given = environmentOf(readManifest(folder).folder).GOLEM_MCP_TOKEN?.trim() || undefined;
    const token = http !== undefined && auth ? tokenOf(given) : undefined;
    const serve: Serve = (use) =>
      withExtension(
        folder,
        // The author's code might log the token.
        { purpose: "serve", person: personInClients, onCreated: ({ secrets }) => secrets.add(token?.value ?? given) },
        use,
      );
    return http === undefined ? onStdio(serve, output) : onHttp(serve, http, token);
  });
}

type Serve = (use: (started: Started) => Promise<number>) => Promise<number>;

function onStdio(serve: Serve, output: Output): Promise<number> {
  const transport = import("../../../features/mcp/server/stdio.js");
  return serve(async (started) => {
    (await transport).serveOnStdio(offerOf(started), process.stdin, output);
    await finished(process.stdin).catch(() => {});
    return 0;
  });
}

function onHttp(serve: Serve, port: number, token: Token | undefined): Promise<number> {
  const transport = import("../../../features/mcp/server/http/listen.js");
  return serve(async (started) => {
    // The programs and MCP servers that the tools start must not inherit the way to call them.
    delete process.env.GOLEM_MCP_TOKEN;
    const { url, close } = await (await transport).serveOnHttp(offerOf(started), port, token?.value);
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
  return { value, notice: `Token: ${value}` };
}

function offerOf(started: Started): McpOffer {
  const { catalog, manifest } = started;
  const version = manifest.packageJson.version ?? "0.0.0";
  return { catalog, name: manifest.name, version, ready: settleTools(started) };
}
