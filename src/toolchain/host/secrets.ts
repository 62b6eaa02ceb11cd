import type { Secrets } from "../../runtime/extension/secrets.js";
import { type Environment, isSecret, type Settings } from "../../runtime/manifest/settings.js";

/** A variable that only sounds like a secret may hold a flag, such as `USE_KEY=1`. */
const LEAST_UNDECLARED_LENGTH = 8;

/** Notes what an extension's environment holds that is declared secret, is named like a secret, or is a URL's password. */
export function noteSecrets(secrets: Secrets, env: Environment, settings: Settings = {}): void {
  for (const [name, value = ""] of Object.entries(env)) {
    const isLikely = settings[name]?.secret || value.length >= LEAST_UNDECLARED_LENGTH;
    if (isLikely && isSecret(name, settings)) secrets.add(value);
    // With its punctuation, since a password such as `postgres` may be an everyday word too.
    else secrets.add(/^[\w+.-]+:\/\/[^/:@]*(:[^/]+@)/.exec(value)?.[1]);
  }
}
