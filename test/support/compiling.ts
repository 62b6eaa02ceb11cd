import { expect } from "vitest";
import { listHere, precompiled, startHostHere } from "./in-process.js";
import { golem } from "./project.js";

/** Starts a project in this process and calls a tool. Gives what a model would get, or why the start was refused. */
export async function answerOf(folder, name, args = {}, options = {}) {
  const flags = [...process.execArgv];
  const answer = await startHostHere({ extensions: [folder], ...options }).then(
    (host) => host.callAsModel(name, args).finally(() => host.close()),
    messageOfRefusal,
  );
  expect(process.execArgv, "the project installs module hooks, so it needs a process of its own").toEqual(flags);
  return answer;
}

/** The same from `golem call`. The shared compiler fills the cache first, which spares the start one of its own. */
export async function printedAnswerOf(folder, name) {
  const { exitCode, stdout, stderr } = await golem(["call", name], { cwd: await precompiled(folder) });
  return exitCode === 0 ? stdout : `failed: ${stderr}`;
}

export async function toolsHere(folder, options) {
  return (await listHere(folder, options)).tools;
}

/** Why a project does not start. */
export function refusalOf(folder) {
  return listHere(folder).then(() => expect.unreachable("it started"), messageOfRefusal);
}

/** The command line prints a `SetupError` with no stack, and exits with 1. */
function messageOfRefusal(error) {
  if (error.name !== "SetupError") throw error;
  expect(error.message).not.toMatch(/\n\s+at /);
  return error.message;
}
