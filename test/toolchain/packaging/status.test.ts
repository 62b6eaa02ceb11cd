import { expect, test } from "vitest";
import { python } from "../../support/packaging/python.js";
import { offlineUser, problemsOf, snapshot, statusOf, succeeds } from "../../support/packaging/user.js";
import { write } from "../../support/project.js";

function userHere() {
  const user = offlineUser();
  return { ...user, golem: user.golemHere };
}

test("with nothing installed it says so, and makes no folder", async () => {
  const user = userHere();
  expect((await succeeds(user.golem(["status"]))).stdout).toMatch(/^Nothing is installed.*No problems were found\.$/s);
  expect(snapshot(user.home)).toEqual({});
});

test("Python extensions are listed with null for what cannot be known, and one that is broken hides no other", async () => {
  const user = userHere();
  write(user.extensions, {
    ...python("snake", '[tool.golem]\ntools = "snake:tools"'),
    "broken/pyproject.toml": "[project",
    "later/golem-install.json": { format: 99 },
    ...python("later", '[tool.golem]\ntools = "a:b"'),
  });
  const { extensions } = await statusOf(user);
  expect(extensions.map(({ name }) => name)).toEqual(["broken", "later", "snake"]);
  expect(extensions[2]).toMatchObject({ kind: "python", version: "0.3.0", running: false, tools: null });
  expect(extensions[2]).toMatchObject({ missingSettings: null, crashLoop: null });
  expect(await problemsOf(user)).toEqual([
    expect.stringMatching(/broken\/pyproject\.toml cannot be read.*can stop the host from starting/),
    expect.stringContaining("was installed by a newer release"),
  ]);
});
