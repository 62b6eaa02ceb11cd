import { counted, printable, shorten } from "../../../core/util/text.js";
import { describeTask, hasEnded } from "../../../features/tasks/words.js";
import { extensionsFolder } from "../../packaging/install/layout.js";
import type { ExtensionStatus, Problem } from "../../packaging/status/extension-status.js";
import { readStatus, type Status } from "../../packaging/status/status.js";
import { describeCost } from "../../packaging/tokens.js";
import { paint, print, printJson } from "../terminal/style.js";
import { someOf } from "../terminal/tools.js";

const SHOWN_TOOLS = 12;
const SHOWN_REASON = 400;

export async function run({ json }: { json?: boolean }): Promise<number> {
  const status = readStatus();
  await (json ? printJson(status) : print(`${describe(status)}\n`));
  return 0;
}

function describe({ extensions, problems }: Status): string {
  const listed =
    extensions.map((extension) => describeExtension(extension, problems)).join("\n\n") ||
    printable(`Nothing is installed in ${extensionsFolder()}.`);
  const found = problems.map(describeProblem).join("\n") || paint("green", "No problems were found.", process.stdout);
  return `${listed}\n\n${found}`;
}

function describeExtension(extension: ExtensionStatus, problems: Problem[]): string {
  const { name, kind, version, bytes, providers, channels, waitingEvents, missingSettings, lastFailure } = extension;
  const title = paint("bold", [name, version].filter(Boolean).join(" "), process.stdout);
  const facts = [kind === "python" && "Python", `${(bytes / 1e6).toFixed(1)} MB`, describeState(extension)];
  const isSaid = (reason: string): boolean =>
    Boolean(missingSettings?.length) || problems.some(({ problem }) => problem.includes(reason));
  const details = [
    describeTools(extension),
    ...(providers ?? []).map(({ id, routes }) => `provider: ${id}${routes ? ` (${routes.join(", ")})` : ""}`),
    ...(channels ?? []).map((id) => `channel: ${id}`),
    ...describeTasks(extension),
    waitingEvents && `${counted(waitingEvents, "event")} waiting for a chat channel`,
    missingSettings?.length && `missing settings: ${missingSettings.join(", ")}`,
    lastFailure &&
      !isSaid(lastFailure.reason) &&
      `last failure, at ${lastFailure.time}: ${shorten(lastFailure.reason, SHOWN_REASON)}`,
  ];
  const lines = details.flatMap((detail) => (detail ? [`  ${printable(detail).replaceAll("\n", "\n    ")}`] : []));
  return [`${title}  ${facts.filter(Boolean).join(", ")}`, ...lines].join("\n");
}

function describeState({ running, pid, registered, upgrading, crashLoop }: ExtensionStatus): string | undefined {
  if (crashLoop) return paint("red", "in a crash loop", process.stdout);
  if (running === null) return undefined;
  if (upgrading)
    return paint("yellow", `waiting for the earlier version to exit, which is process ${pid}`, process.stdout);
  if (registered === false) return paint("yellow", `starting as process ${pid}`, process.stdout);
  return running
    ? paint("green", `running as process ${pid}`, process.stdout)
    : paint("yellow", "not running", process.stdout);
}

function describeTools({ tools }: ExtensionStatus): string | undefined {
  if (tools === null) return "tools: not known";
  if (tools.length === 0) return undefined;
  const names = tools.map(({ name }) => name);
  return `tools: ${someOf(names, SHOWN_TOOLS)} (${describeCost(tools.map(({ tokens }) => tokens))})`;
}

function describeTasks({ tasks, running }: ExtensionStatus): string[] {
  return (tasks ?? []).map((task) => {
    // The record of a task whose process has gone still says what it was doing.
    const shown =
      running === false && !hasEnded(task) ? `task ${task.id} (${task.tool}) was interrupted` : describeTask(task);
    return `${shown} (begun at ${new Date(task.startedAt).toISOString()})`;
  });
}

function describeProblem({ problem, fix }: Problem): string {
  return `${paint("red", "problem:", process.stdout)} ${printable(problem).replaceAll("\n", "\n  ")}\n  ${printable(fix)}`;
}
