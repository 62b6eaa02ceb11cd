export type { TurnRecord } from "../host/turn.js";
export { checkProvider } from "./check-provider.js";
export type { ScriptStep } from "./script.js";
export { type HostOptions, startHost, type TestHost } from "./test-host.js";
