import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Ajv2020 } from "ajv/dist/2020.js";
import { execa } from "execa";
import { expect, onTestFinished, test } from "vitest";
import { apiExtension } from "../support/openapi.js";
import { golem, ROOT, temporaryFolder, write } from "../support/project.js";
import { eventually, hostFor } from "../support/running.js";
import { sampleOf } from "./sample.js";

const EXAMPLES = join(ROOT, "node_modules/@readme/oas-examples");
const PRISM = join(ROOT, "node_modules/@stoplight/prism-cli/dist/index.js");
const METHOD = /^(get|put|post|delete|options|head|patch|trace)$/;

const read = (file) => JSON.parse(readFileSync(join(EXAMPLES, file), "utf8"));
const documents = readdirSync(EXAMPLES, { recursive: true }).filter((file) => /^\d.*\.(json|yaml)$/.test(file));

const BATCH = 10;
const batches = Array.from({ length: Math.ceil(documents.length / BATCH) }, (_, index) =>
  documents.slice(index * BATCH, (index + 1) * BATCH),
);

test("the examples are all there", () => {
  expect(documents.length).toBeGreaterThan(120);
});

test.for(batches)("%s and those after it load, with a valid schema for every operation", async (files) => {
  const openapi = Object.fromEntries(
    files.map((file, index) => [
      `d${index}`,
      { spec: join(EXAMPLES, file), baseUrl: "http://127.0.0.1:9", search: false },
    ]),
  );
  const { stdout, stderr } = await golem(["list", "--json", apiExtension(undefined, {}, { golem: { openapi } })]);
  expect(stderr.split("\n").filter((line) => line && !/has no operations|asks for a credential/.test(line))).toEqual(
    [],
  );
  const { tools } = JSON.parse(stdout);
  const ajv = new Ajv2020({ strict: false, validateFormats: false });
  for (const { parameters } of tools) expect(ajv.validateSchema(parameters)).toBe(true);
  for (const [index, file] of files.entries()) {
    const { paths = {} } = read(file.replaceAll("yaml", "json"));
    const operations = Object.values(paths)
      .flatMap(Object.keys)
      .filter((key) => METHOD.test(key) || key === "$ref");
    expect(tools.filter(({ name }) => name.startsWith(`d${index}_`)).length, file).toBeGreaterThanOrEqual(
      operations.length,
    );
  }
});

/** Prism answers 422 to a request that breaks the document. This copy has it answer 200 to any other, with no login. */
async function prismFor(file) {
  const document = { consumes: ["application/json"], ...read(file), security: undefined };
  for (const item of Object.values(document.paths)) {
    for (const method of Object.keys(item).filter((key) => METHOD.test(key)))
      item[method] = { ...item[method], security: undefined, responses: { 200: { description: "Taken." } } };
  }
  const cwd = write(temporaryFolder(), { "api.json": document });
  const prism = execa(process.execPath, [PRISM, "mock", "api.json", "--port", "0", "--multiprocess=false"], {
    cwd,
    reject: false,
  });
  onTestFinished(() => void prism.kill("SIGKILL"));
  let printed = "";
  prism.stdout.on("data", (chunk) => {
    printed += chunk;
  });
  return eventually(() => /listening on (http:\/\/[\d.:]+)/.exec(printed)[1]);
}

// Not among these: documents whose `oneOf` or `allOf` few values or none can fit, and those that need values of a pattern.
const SAMPLE = [
  ["2.0", "petstore petstore-expanded schema-circular"],
  [
    "3.0",
    "file-uploads form-data link-example parameters-common parameters-cookies parameters-extreme parameters-style",
  ],
  [
    "3.0",
    "petstore request-examples schema-additional-properties schema-encoding-style schema-enums schema-visibility",
  ],
  ["3.0", "server-path-level star-trek uspto"],
  ["3.1", "parameters-style petstore schema-encoding-style train-travel"],
].flatMap(([version, names]) => names.split(" ").map((name) => `${version}/json/${name}.json`));

/** Prism crashes on a list in a path and on a delimited object, and reads each multipart field as one string. */
const UNREADABLE = /^api_(paths_|.*Delimited|formData_|put_anything_multipart_formdata)/;

test.each(SAMPLE)("Prism accepts our requests for %s, with every argument and with only the required", async (file) => {
  // Prism serves every operation at its root, whatever path the servers have.
  const baseUrl = `${await prismFor(file)}/.`;
  const golem = { permissions: { allow: ["*"] } };
  const host = await hostFor(
    apiExtension(undefined, { spec: join(EXAMPLES, file), baseUrl, search: false }, { golem }),
  );
  const tools = host.registrations()[0].tools.filter(({ name }) => !UNREADABLE.test(name));
  // Prism crashes when an optional header that is a list is absent.
  const kinds = file.includes("parameters-style") ? [true] : [true, false];
  const answers = [];
  for (const { name, parameters } of tools)
    for (const isFull of kinds) answers.push(await host.callAsModel(name, sampleOf(parameters, isFull)));
  expect(answers).toEqual(Array(tools.length * kinds.length).fill("ok"));
});

test("Prism refuses a request that breaks the document", async () => {
  const url = await prismFor("3.0/json/petstore.json");
  expect((await fetch(`${url}/store/order/first`)).status).toBe(422);
});
