import type { EmbeddedHost } from "../host/host.js";
import type { Recorder } from "../recording/recorder.js";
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
export async function startInspector(host: EmbeddedHost, recorder: Recorder, model?: string): Promise<Inspector> {
  const inspection = new Inspection(host, recorder, model);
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
