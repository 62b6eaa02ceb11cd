import { setTimeout as sleep } from "node:timers/promises";
import type { Extension } from "../../core/extension/extension.js";
import type { JsonObject } from "../../core/protocol/json.js";
import { DIRECT_HEADER, type ProviderNotes } from "../../core/protocol/model.js";
import type { ProviderDef, Registration } from "../../core/protocol/wire.js";
import { isLostConnection, postToExtension } from "../client/post.js";

const LOOK_AGAIN_MS = 200;
const SHUTTING_DOWN = 503;

/** A provider that the host lists. */
export interface LiveProvider extends ProviderDef {
  post(route: string, body: object, signal: AbortSignal, headers?: Record<string, string>): Promise<JsonObject>;
}

export function providersIn(
  extensions: Registration[],
  token: string,
  onNotes?: (notes: ProviderNotes) => void,
): LiveProvider[] {
  return extensions.flatMap(({ callback_url, providers = [] }) =>
    providers.map((provider) => ({
      ...provider,
      post: (route, body, signal, headers) =>
        postToExtension(`${callback_url.replace(/\/+$/, "")}/v1/${route}`, JSON.stringify(body), {
          ...{ token, signal, onNotes },
          headers: { ...headers, [DIRECT_HEADER]: "1" },
        }),
    })),
  );
}

/**
 * Gives `use` the host's providers until it has a result, or for as long as one may take to start: the host starts its
 * extensions together, and starts one again after a change of its settings.
 */
export async function withProviders<Result>(
  extension: Extension,
  signal: AbortSignal,
  use: (providers: LiveProvider[]) => Promise<Result | undefined>,
): Promise<Result | undefined> {
  for (let waited = 0; ; waited += LOOK_AGAIN_MS) {
    const isLast = waited >= extension.limits.restart;
    const providers = providersIn(await extension.client.extensions({ signal }), extension.host.token);
    const result = await use(providers).catch((error) =>
      isAway(error) && !isLast ? undefined : Promise.reject(error),
    );
    if (result !== undefined || isLast) return result;
    await sleep(LOOK_AGAIN_MS, undefined, { signal });
  }
}

/** The host lists an extension for a moment after it has ended. */
function isAway(error: unknown): boolean {
  return isLostConnection(error) || Object(error).status === SHUTTING_DOWN;
}
