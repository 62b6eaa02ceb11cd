import type { EventEmitter } from "node:events";
import type { Events } from "../extension/events.js";

/** An event of `process`, for the wrapper of an installed extension. */
export const SERVING = "golem-agent-sdk.serving";

/** The wrapper may be of any later release, or of an earlier one, so this may only grow. */
export interface Serving {
  events: EventEmitter<Events>;
  /** Lets the running calls finish, however long they take, and exits. */
  retire(): void;
}
