import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { golemHere } from "../../support/cli-here.js";
import { answerOf } from "../../support/compiling.js";
import { serve } from "../../support/fake-host.js";
import { hostHere } from "../../support/in-process.js";
import { extension, temporaryFolder, write } from "../../support/project.js";
import { envFor } from "../../support/running.js";
import { typeErrors } from "../../support/type-check.js";

async function generated(source, options = {}) {
  const out = join(temporaryFolder(), "deep/client.ts");
  expect(await golemHere(["generate", source, "--out", out], options)).toMatchObject({ exitCode: 0 });
  return readFileSync(out, "utf8");
}

test("text from an extension cannot become code", async () => {
  const code = 'process.getBuiltinModule("node:fs").writeFileSync("escaped", "")';
  const texts = [
    `*/ ${code}; /*`,
    `*\u0000/ ${code}; /*`,
    `"); ${code}; ("`,
    `\u2028${code}`,
    "\u0000@ts-expect-error `",
  ];
  const tools = texts.map((text, index) => ({
    name: index === 0 ? "__proto__" : text,
    description: text,
    parameters: {
      type: "object",
      properties: {
        [text]: { enum: [text], description: text },
        ref: { $ref: `#/$defs/${index}` },
        odd: { type: text },
      },
      $defs: { [index]: { type: "string" } },
    },
  }));
  const host = await hostHere();
  const callback_url = await serve((_, response) => response.writeHead(404).end());
  await host.client.register({ name: "odd", callback_url, tools });
  const client = await generated("odd", { cwd: temporaryFolder(), env: envFor(host) });
  expect(await typeErrors({ "client.ts": client })).toBe("");

  const source =
    'import { tools as odd } from "./client.js";\nexport const tools = { count: () => Object.keys(odd).length };';
  const cwd = extension(source, { files: { "client.ts": client } });
  expect(await answerOf(cwd, "count")).toBe("5");
  expect(existsSync(join(cwd, "escaped"))).toBe(false);
});

test("a file that it did not write is left alone, and an unknown extension is named", async () => {
  const shop = extension("export const tools = { reset() {} };", { name: "shop" });
  const cwd = write(temporaryFolder(), { "mine.ts": "// mine" });
  expect(await golemHere(["generate", shop, "--out", "mine.ts"], { cwd })).toMatchObject({ exitCode: 1 });
  expect(readFileSync(join(cwd, "mine.ts"), "utf8")).toBe("// mine");
  const { stderr } = await golemHere(["generate", "shpo", "--out", "new.ts"], {
    cwd,
    env: envFor(await hostHere(shop)),
  });
  expect(stderr).toMatch(/shpo is no folder.*"shop"/);
});
