// What this package's own tests use beside its public API, to run an extension in their process. It is not published.

export { placeholderSettings } from "./core/environment/settings.js";
export { originActivity } from "./core/extension/activity.js";
export { setMainExtension } from "./core/extension/shared.js";
export { formatLogLine } from "./core/extension/stderr.js";
export { SetupError } from "./core/protocol/errors.js";
export { createExtension } from "./create-extension.js";
export { chatOf } from "./features/chat/types.js";
export { personInChats } from "./host/person/person.js";
export { logCalls } from "./start/call-log.js";
export { capabilitiesOf } from "./start/capabilities.js";
export { launch } from "./start/launch.js";
export { LeaseKeeper } from "./start/lease/lease-keeper.js";
export { Lifecycle } from "./start/lifecycle.js";
export { readManifest } from "./start/manifest/manifest.js";
export { prepareModules } from "./start/modules/prepare.js";
export { exitWithError } from "./start/process/exit.js";
export { serve } from "./start/serve.js";
export { settleTools, start } from "./start/start.js";
export { CompilerProcess } from "./toolchain/compile/compile.js";
export { buildExtension } from "./toolchain/packaging/build.js";

/** Loaded on demand, as the command line loads it, so that the tests change no chunk of the build. */
export const loadProgram = () => import("./toolchain/cli/program.js");

/** These load only when a test asks for them, since each brings a large library. */
export const lazy = {
  buildCommand: () => import("./toolchain/cli/commands/build.js"),
  loginCommand: () => import("./toolchain/cli/commands/login.js"),
  mcpOnHttp: () => import("./features/mcp/server/http/listen.js"),
  mcpOnStdio: () => import("./features/mcp/server/stdio.js"),
  mcpPerson: () => import("./features/mcp/server/person.js"),
};
export { findBrokenPrograms } from "./toolchain/packaging/check/contents.js";
