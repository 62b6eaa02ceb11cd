import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { filesIn } from "../../support/packaging/mirror.js";
import { SDK, sdkTarball } from "../../support/packaging/sdk.js";
import { ROOT } from "../../support/project.js";

test("npm pack's tarball holds every file of every template, and no source", async () => {
  const packed = Object.keys(filesIn(await sdkTarball()));
  const templates = readdirSync(join(ROOT, "templates"), { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name).slice(ROOT.length))
    .filter((path) => !/\/(node_modules|dist)\//.test(path));
  expect(packed).toEqual(expect.arrayContaining([...templates, "LICENSE", "dist/types/index.d.ts"]));
  expect(packed.filter((path) => /^(src|test|scripts)\//.test(path))).toEqual([]);
});

test("golemRuntime lists the packages that the runtime loads", () => {
  const sources = readdirSync(join(ROOT, "src"), { recursive: true }).filter((file) =>
    /^(?!toolchain\/(?!openapi-reader\/)|main\.ts).*\.ts$/.test(file),
  );
  const code = sources.map((file) => readFileSync(join(ROOT, "src", file), "utf8")).join("\n");
  const loads =
    /(?:(?<!typeof )\bimport\(|\brequire\(|(?<!function )\blazyRequire<[\s\S]*?>\(|^import (?!type )[^;]*? from )"((?:@[\w-]+\/)?[\w-]+)["/]/gm;
  const loaded = new Set([...code.matchAll(loads)].map(([, name]) => name));
  // Only `golem mcp` loads these.
  const listed = [
    ...Object.values(SDK.golemRuntime).flat(),
    "@modelcontextprotocol/server",
    "@modelcontextprotocol/node",
  ];
  expect([...loaded].sort()).toEqual([...new Set(listed)].sort());
});
