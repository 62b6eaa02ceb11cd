import { ambientExtension } from "../core/extension/activity.js";
import type { Extension } from "../core/extension/extension.js";
import { setMainExtension } from "../core/extension/shared.js";
import { createExtension } from "../create-extension.js";

/** The extension whose code is running. A script that `golem` did not start gets one with no name. */
export function currentExtension(): Extension {
  if (!ambientExtension()) setMainExtension(createExtension({ name: "" }));
  return ambientExtension() as Extension;
}
