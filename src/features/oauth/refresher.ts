import { json } from "node:stream/consumers";
import { isDeepStrictEqual } from "node:util";
import { describeThrown } from "../../core/util/thrown.js";
import { Refusal, requestGrant } from "./requests.js";
import type { Service } from "./settings.js";
import { type Grant, LoginFile } from "./store.js";

// The program that refreshes a login. A refresh token may work only once, so an extension that was killed between the
// request and the save would lose the login. The host kills only the extension's own process, and this one goes on.

export interface RefreshOrder {
  folder: string;
  service: Service;
  /** The grant that has expired or was refused. */
  used: Grant;
}

/** After any other answer, the refresh token may still be good. GitHub and Slack name the token in their codes. */
const ENDS_GRANT = /^(invalid_(grant|request|scope|target)|access_denied)$|refresh_token/;

async function refresh({ folder, service, used }: RefreshOrder): Promise<void> {
  await new LoginFile(folder, service).update(async ({ grant, wanted }) => {
    // Another process has been quicker.
    if (!isDeepStrictEqual(grant, used)) return undefined;
    const refresh_token = used.tokens.refresh_token as string;
    try {
      const fresh = await requestGrant(used, service.oauth, "refresh_token", { refresh_token });
      return { grant: { ...fresh, tokens: { refresh_token, ...fresh.tokens } } };
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      // A configured client may only have a mistyped secret, but one that a login registered is gone.
      const isClientGone = /_client$/.test(error.code) && service.oauth.clientId !== used.client.client_id;
      if (!isClientGone && !ENDS_GRANT.test(error.code)) throw error;
      return { grant: undefined, wanted: { oauth: service.oauth, ...wanted } };
    }
  });
}

try {
  await refresh((await json(process.stdin)) as RefreshOrder);
  process.exit(0);
} catch (error) {
  process.stdout.write(describeThrown(error), () => process.exit(1));
}
