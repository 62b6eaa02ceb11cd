import { cpSync } from "node:fs";
import { expect, onTestFinished } from "vitest";
import { LeaseKeeper, serve } from "../../dist/internal.js";
import { hostHere, startHere } from "./in-process.js";
import { temporaryFolder } from "./project.js";
import { envFor } from "./running.js";

/** As `launch`, in this process: the extension has no supervisor, and so no person at hand. */
export async function launchHere(host, folder, { env, limits } = {}) {
  const { lifecycle, started, stop } = await startHere(folder, {
    env: { ...process.env, ...envFor(host), GOLEM_STATE_DIR: host.stateDir, ...env },
    limits,
    onLine() {},
  });
  onTestFinished(stop);
  const beats = new LeaseKeeper((news) => keeper.onNews(news));
  const keeper = { order: (order) => beats.take(order) };
  (await serve(lifecycle, started, { keeper, onChannelFailure: stop })).channel.start();
}

/** A new host on what the old one's extensions have on disk at this moment, which is all that a SIGKILL leaves. */
export async function asAfterKill(host, folders, env = {}) {
  const GOLEM_STATE_DIR = temporaryFolder();
  cpSync(host.stateDir, GOLEM_STATE_DIR, { recursive: true });
  await host.close();
  return hostHere(...folders, { env: { ...env, GOLEM_STATE_DIR } });
}

/** The message of a start that fails by the author's mistake. `golem` prints that kind with no stack, and exits with 1. */
export async function mistakeOf(starting) {
  const error = await starting.catch((thrown) => thrown);
  expect(error).toHaveProperty("name", "SetupError");
  expect(error.message).not.toMatch(/^\s+at /m);
  return error.message;
}
