import { expect, test } from "vitest";
import { ACCOUNT_TOOLS, browse, identityProvider, settingsFor } from "../support/identity.js";
import { startLogin } from "../support/oauth-service.js";
import { serve } from "../support/packaging/host-launch.js";
import { mirrorForFile, succeeds, userOf } from "../support/packaging/user.js";
import { extension, temporaryFolder } from "../support/project.js";
import { eventually } from "../support/running.js";

const mirror = await mirrorForFile();

test("status shows an installed account's missing login before any call, and the slimmed copy can refresh it", async () => {
  const [user, identity] = [userOf(mirror), await identityProvider()];
  const env = settingsFor(identity);
  await succeeds(user.golem(["install", extension(ACCOUNT_TOOLS)], user.home, env));
  const { host } = await serve(user.extensions, { env: { ...env, HOME: user.home } });
  const problems = async () => JSON.parse((await user.golem(["status", "--json"])).stdout).problems;
  const needed = {
    problem: 'Account "calendar" of sample needs a login.',
    fix: "Run: golem login calendar --extension sample",
  };
  await eventually(async () => expect(await problems()).toEqual([needed]));

  // Only the host has the settings.
  const elsewhere = { cwd: temporaryFolder(), env: { HOME: user.home } };
  const { child, address } = await startLogin(["calendar", "--extension", "sample"], elsewhere);
  await fetch(await browse(address));
  await succeeds(child);
  await identity.expire();
  expect(await host.callAsModel("get")).toBe("owner");
  expect(await problems()).toEqual([]);
  expect((await user.golem(["login", "--status"], elsewhere.cwd)).stdout).toMatch(/of sample, at .*: signed in/);
  const { stdout: log } = await user.golem(["logs", "sample"]);
  for (const token of identity.tokens) expect(log).not.toContain(token);
}, 180_000);
