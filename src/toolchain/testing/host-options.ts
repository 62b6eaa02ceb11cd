import type { Tools, Toolset } from "../../api/toolset.js";
import type { TimeLimits } from "../../core/protocol/limits.js";
import { HOST_CALL_MS, TASK_MARGIN_MS } from "../../core/protocol/limits.js";
import { milliseconds } from "../../core/protocol/shape.js";
import type { HostedExtension, TestSetting } from "./test-extension.js";

/** An extension waits longer for the end of a burst, and a test need not. */
const EVENT_BURST_MS = 25;

/** The options of `startHost`. */
export interface HostOptions {
  /** The extensions' folders. Default: the working directory. */
  extensions?: string[];
  /** Variables to add to the extensions' environment. No `.env` file is read. */
  env?: Record<string, string | undefined>;
  /**
   * The model that answers, as `provider:model`, where one of the extensions has the provider. Default: the built-in
   * provider, until `script` is called.
   */
  model?: string;
  /**
   * Tools that run in the test's own process, for all conversations. Without the Vitest plugin, each needs an `input`.
   */
  tools?: Tools | Toolset;
  /** Whether channels run. Default: true. */
  channels?: boolean;
  /** The host's port. Default: a free one. */
  port?: number;
  /** The host's token. Default: a random one. */
  token?: string;
  /** How long an extension may take to start, in milliseconds. Default: 60 s. */
  startTimeout?: number;
  /** When the host ends a call to a tool or a provider, in milliseconds. Default: 120 s, as under Golem. */
  callTimeout?: number;
  /** When a model's call becomes a task, in milliseconds. Default: 10 s before `callTimeout`, or at half of it. */
  taskAfter?: number;
  /** @internal Shortens the extensions' time limits. */
  limits?: Partial<TimeLimits>;
  /** @internal Runs an extension in some other way than in a process of its own. */
  extensionFor?(folder: string, setting: TestSetting): HostedExtension;
}

/** The time limits that the options give the extensions. */
export function limitsOf(options: HostOptions): Partial<TimeLimits> {
  const hostCall = milliseconds(options.callTimeout, "callTimeout") ?? HOST_CALL_MS;
  const taskAfter = milliseconds(options.taskAfter, "taskAfter") ?? Math.max(hostCall - TASK_MARGIN_MS, hostCall / 2);
  return { hostCall, taskAfter, eventBurst: EVENT_BURST_MS, ...options.limits };
}
