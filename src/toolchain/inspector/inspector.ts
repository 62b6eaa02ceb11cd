import type { EmbeddedHost } from "../embedded-host/host.js";
import { Inspection } from "./inspection.js";
import { PAGE_ROUTES } from "./page.js";
import { routesOf } from "./routes.js";
import { listen } from "./server.js";

export interface Inspector {
  /** With its token. */
  url: string;
  inspection: Inspection;
  close(): Promise<void>;
}

/** `model` is the host's own, as `provider:model`. */
export async function startInspector(host: EmbeddedHost, model?: string): Promise<Inspector> {
  const inspection = new Inspection(host, model);
  const { url, close } = await listen([...PAGE_ROUTES, ...routesOf(inspection)]);
  return {
    url,
    inspection,
    close() {
      inspection.cancelAll();
      return close();
    },
  };
}
