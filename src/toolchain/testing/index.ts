export type { EventInfo, TaskInfo } from "../../core/extension/events.js";
export type { TurnRecord } from "../embedded-host/turn.js";
export { checkChannel } from "./check-channel.js";
export { checkProvider } from "./check-provider.js";
export type { HostOptions } from "./host-options.js";
export { type ScriptStep, scriptModel } from "./script.js";
export { startHost, type TestHost } from "./test-host.js";
export type { TestUser, UserRecord } from "./test-user.js";
