import type { SourceFailure } from "../core/extension/events.js";
import { runningExtension } from "../core/extension/extension.js";
import type { Report } from "../core/protocol/reports.js";
import type { UserMessage } from "../core/protocol/user.js";
import type { Registration } from "../core/protocol/wire.js";
import { LAUNCH, type LaunchKind, REPORTS, SUPERVISED } from "./child-variables.js";
import type { Manifest } from "./manifest/manifest.js";
import type { Compiled } from "./modules/cache.js";
import type { PreparedModules } from "./modules/prepare.js";
import type { CompileRequest } from "./modules/record.js";

/** One version of an extension, which can be started again whatever has been saved since. */
export interface Snapshot {
  manifest: Manifest;
  modules: PreparedModules;
}

/** What the supervisor answers. The first release's knows only `ask`. `call` is the path of the call that asks. */
export type Request =
  /** Approve this call at the terminal. */
  | { type: "ask"; tool: string; args: string; hints?: string; call?: string }
  | { type: "stands-in" }
  /** A chat channel took this message. The call waits, so that the supervisor hears of it before the result. */
  | { type: "chat-answered"; message: UserMessage; answer?: string; call?: string }
  | { type: "user-message"; message: UserMessage; call?: string };

export interface Answer {
  /** For `ask`. It is absent when there is nobody to ask. */
  approved?: boolean;
  standsIn?: boolean;
  /** For `user-message`. */
  answer?: string;
  error?: string;
}

export type ToSupervisor =
  /** `compiler` is the program of the extension's own copy of this package. It waits for `compilation`. */
  | { type: "compile"; request: CompileRequest; compiler: string }
  /** It has loaded these files, beginning at the time `since`. */
  | { type: "standing-by"; files: string[]; since: number }
  /** The answer to `begin`. */
  | { type: "begun" }
  | { type: "compiled"; snapshot: Snapshot }
  /** `url` is the address of its inspector. */
  | { type: "debuggable"; url: string }
  /** It waits for `start`. */
  | { type: "loaded"; hasStartHooks: boolean; hasChat: boolean }
  /** `sources` is the first release's way to name the files that it was made from. */
  | { type: "registered"; registration: Registration; sources?: string[] }
  /** Tools from elsewhere have arrived, or have been waited for long enough. */
  | { type: "settled" }
  | { type: "source-failed"; source: string; message: string; cause?: SourceFailure }
  | { type: "useless-rule"; problem: string }
  | { type: "files-read"; paths: string[] }
  /** The supervisor must not show or record this value either. */
  | { type: "secret"; value: string }
  | { type: "report"; report: Report }
  /** A call is running, which may write one of the `data-files`. */
  | { type: "busy" }
  /** No call is running any more. It gives the stamps of the `data-files` that have changed since `busy`. */
  | { type: "idle"; written: [path: string, stamp: string | undefined][] }
  | { type: "channel-started" }
  /** `run` returned. */
  | { type: "channel-ended" }
  /** The channel was told to stop, and has. */
  | { type: "channel-stopped" }
  | { type: "reads-terminal" }
  | (Request & { id: number })
  | { type: "withdraw"; id: number };

export type ToExtension =
  | { type: "restore"; snapshot: Snapshot }
  | { type: "compilation"; compiled?: Compiled; problem?: string; files?: string[] }
  | { type: "begin" }
  /** With `standsIn`, the supervisor takes messages for the person where no chat channel does. */
  | { type: "start"; standsIn?: boolean }
  /** The files, other than code, whose change causes a reload. */
  | { type: "data-files"; paths: string[] }
  | { type: "start-channel" }
  /** A newer version takes the name: stop the channel, finish the running calls, and exit. */
  | { type: "retire" }
  | ({ type: "answer"; id: number } & Answer);

type Order<Type> = Extract<ToExtension, { type: Type }>;

export interface Supervisor {
  /** `undefined` in a trial. */
  launch: LaunchKind | undefined;
  /** It has a terminal at which to ask for approvals. */
  isAsking: boolean;
  wantsReports: boolean;
  tell(message: ToSupervisor): void;
  on<Type extends ToExtension["type"]>(type: Type, listener: (message: Order<Type>) => void): () => void;
  waitFor<Type extends ToExtension["type"]>(type: Type): Promise<Order<Type>>;
  /** Tells the supervisor when the extension starts to read the standard input that they share. */
  reportTerminalUse(): void;
}

export function connectToSupervisor(onGone: () => void): Supervisor | undefined {
  const mode = process.env[SUPERVISED];
  const launch = process.env[LAUNCH] as LaunchKind | undefined;
  const wantsReports = Boolean(process.env[REPORTS]);
  // A tool that runs `golem` must not pass these on.
  delete process.env[SUPERVISED];
  delete process.env[LAUNCH];
  delete process.env[REPORTS];
  if (!mode || !process.send) return undefined;
  process.on("disconnect", onGone);
  if (!process.connected) onGone();

  // The channel must not keep the process alive by itself, or a start that can never finish would go unnoticed.
  process.channel?.unref();

  const supervisor: Supervisor = {
    launch,
    wantsReports,
    isAsking: mode === "asking",
    tell: (message) => void (process.connected && process.send?.(message, undefined, undefined, () => {})),
    on(type, listener) {
      const filter = (message: ToExtension): unknown => message.type === type && listener(message as never);
      process.on("message", filter);
      return () => void process.off("message", filter);
    },
    waitFor(type) {
      process.channel?.ref();
      return new Promise((resolve) => {
        const stopListening = supervisor.on(type, (message) => {
          stopListening();
          process.channel?.unref();
          resolve(message);
        });
      });
    },
    reportTerminalUse() {
      process.stdin.on("newListener", (event) => {
        if (event === "data" || event === "readable") supervisor.tell({ type: "reads-terminal" });
      });
    },
  };
  runningExtension.secrets.onAdd = (value) => supervisor.tell({ type: "secret", value });
  runningExtension.events
    .on("registered", (registration) => supervisor.tell({ type: "registered", registration }))
    .on("useless-rule", (problem) => supervisor.tell({ type: "useless-rule", problem }))
    .on("files-read", (paths) => supervisor.tell({ type: "files-read", paths }))
    .on("source-failed", (source, message, cause) =>
      supervisor.tell({ type: "source-failed", source, message, cause }),
    );
  return supervisor;
}
