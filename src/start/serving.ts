import type { EventEmitter } from "node:events";
import type { Events } from "../core/extension/events.js";
import type { Secrets } from "../core/extension/secrets/secrets.js";

/** An event of `process`, for the wrapper of an installed extension. */
export const SERVING = "golem-agent-sdk.serving";

/** The wrapper may be of any later release, or of an earlier one, so this may only grow. */
export interface Serving {
  events: EventEmitter<Events>;
  /** The extension's list, to which the wrapper adds the stored settings. Release 0.1.0 does not give it. */
  secrets?: Secrets;
  /** The wrapper sets this, in milliseconds since 1970. */
  hostStartedAt?: number;
  /** Lets the running calls finish, however long they take, and exits. */
  retire(): void;
}
