import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { upgradeAdvice } from "../../../src/core/environment/origin.js";
import { temporaryFolder, write } from "../../support/project.js";

const COPY = "node_modules/golem-agent-sdk";

test.each([
  ["a clone", "sdk", undefined, /: cd \S+\/sdk && git pull && npm ci$/],
  [
    "a registry",
    COPY,
    { resolved: "https://npm.example/golem-agent-sdk/-/a.tgz" },
    /npm install golem-agent-sdk@latest$/,
  ],
  [
    "git",
    COPY,
    { resolved: "git+https://git.example/sdk.git#0a1b" },
    /npm install git\+https:\/\/git.example\/sdk.git$/,
  ],
  ["a tarball", COPY, { resolved: "file:../sdk.tgz" }, /`npm pack` in a newer clone/],
  ["a global install", COPY, undefined, /`npm pack` in a newer clone/],
  ["an installed extension", `.golem/extensions/a/release-0a1b2c3d/${COPY}`, undefined, /golem upgrade$/],
])("the advice to upgrade a copy from %s", (_, root, record, advice) => {
  const files = { [`${root}/package.json`]: {}, "node_modules/.package-lock.json": { packages: { [COPY]: record } } };
  const folder = write(temporaryFolder(), files);
  onTestFinished(() => rmSync(folder, { recursive: true }));
  expect(upgradeAdvice(join(folder, root, "dist/cli.js"))).toMatch(advice);
});
