import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { SDK_ROOT } from "../../core/environment/own-package.js";
import { hexHash } from "../../core/util/hash.js";
import type { EmbeddedHost } from "../embedded-host/host.js";
import { Inspection } from "./inspection.js";
import { routesOf } from "./routes.js";
import { listen, type Request, type Route } from "./server.js";

export interface Inspector {
  /** The page's address, with its token. */
  url: string;
  inspection: Inspection;
  close(): Promise<void>;
}

/** A browser keeps what was typed for one port, so each project has its own, below those that the system hands out. */
function portOf(folder: string): number {
  return 20_000 + (Number.parseInt(hexHash(folder, 8), 16) % 10_000);
}

/** `folder` is the first extension's, and `model` is the host's own, as `provider:model`. */
export async function startInspector(host: EmbeddedHost, folder: string, model?: string): Promise<Inspector> {
  const inspection = new Inspection(host, model);
  const { url, close } = await listen([...PAGE_ROUTES, ...routesOf(inspection)], portOf(folder));
  return {
    url,
    inspection,
    close() {
      inspection.cancelAll();
      return close();
    },
  };
}

const TYPES: Record<string, string> = { js: "text/javascript", css: "text/css", svg: "image/svg+xml" };

const PAGE_ROUTES: Route[] = [
  ["GET", /^\/$/, sendPage],
  ["GET", /^\/(page\.js|page\.css|icon\.svg)$/, sendAsset],
];

function sendPage({ response, token }: Request): undefined {
  response.setHeader("content-type", "text/html; charset=utf-8").end(`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Golem inspector</title>
<link rel="icon" href="icon.svg?token=${token}">
<link rel="stylesheet" href="page.css?token=${token}">
<script type="module" src="page.js?token=${token}"></script>
<body></body>
</html>
`);
}

async function sendAsset({ ids: [name = ""], response }: Request): Promise<undefined> {
  const content = await readFile(join(SDK_ROOT, "dist", "inspector", name));
  response.setHeader("content-type", `${TYPES[name.split(".")[1] ?? ""]}; charset=utf-8`).end(content);
}
