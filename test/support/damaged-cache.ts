import { mkdirSync, readdirSync, readFileSync, rmSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { extension, temporaryFolder } from "./project.js";
import { hostFor, launch } from "./running.js";
import { seededIntegers } from "./seeded.js";

const SOURCE = `
/** Greet somebody. */
function greet(name: string, mark = "!") {
  return "Hello, " + name + mark;
}
export const tools = [greet];`;

const [PERMILLE] = seededIntegers(1, 1, 999);
const placeIn = (file) => Math.floor((statSync(file).size * PERMILLE) / 1000);

export const DAMAGE = {
  "cut short": (file) => truncateSync(file, placeIn(file)),
  "filled with zeros": (file) => writeFileSync(file, Buffer.alloc(statSync(file).size)),
  "changed in one bit": (file) => {
    const bytes = readFileSync(file);
    bytes[placeIn(file)] ^= 1;
    writeFileSync(file, bytes);
  },
  "changed and still valid": (file) => writeFileSync(file, readFileSync(file, "utf8").replace(/Hello|Greet/g, "Wrong")),
  missing: (file) => rmSync(file),
  "replaced by a folder": (file) => {
    rmSync(file);
    mkdirSync(file);
  },
};

function filesIn(folder) {
  const all = readdirSync(folder, { recursive: true }).map((name) => join(folder, name));
  return all.filter((path) => statSync(path).isFile());
}

const PARTS = { index: /current$/, code: /\.m?js$/, "source map": /\.map$/ };

/** Checks that a start is unharmed when each part of the cache in turn suffers `damageTo(part)`, a key of `DAMAGE`. */
export async function expectStartsDespite(damageTo) {
  const host = await hostFor();
  const folder = extension(SOURCE);
  const [cache, fallback] = [temporaryFolder(), temporaryFolder()];
  const cached = () => [cache, fallback].flatMap(filesIn);
  async function startAndCall() {
    const env = { XDG_CACHE_HOME: cache, TMPDIR: fallback };
    const { child, registration, printed } = await launch(host, folder, { env });
    const result = await host.callAsModel("greet", { name: "Ada" });
    child.kill("SIGTERM");
    await child;
    return { tools: registration.tools, result, printed: printed() };
  }

  const healthy = await startAndCall();
  expect(healthy).toMatchObject({ tools: [{ description: "Greet somebody." }], result: "Hello, Ada!", printed: "" });
  for (const [part, pattern] of Object.entries(PARTS)) {
    const files = cached().filter((file) => pattern.test(file));
    expect(files, part).not.toEqual([]);
    files.forEach(DAMAGE[damageTo(part)]);
    expect(await startAndCall(), part).toEqual(healthy);
  }

  const mended = cached();
  expect(await startAndCall()).toEqual(healthy);
  expect(cached(), "the next start compiles nothing").toEqual(mended);
}
