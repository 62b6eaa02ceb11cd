import { chmodSync, symlinkSync } from "node:fs";
import { delimiter, join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { BIN, temporaryFolder, write } from "../support/project.js";

/** A folder for PATH whose `golem` is this script. */
function withScript(script) {
  const folder = write(temporaryFolder(), { golem: `#!/bin/sh\n${script}\n` });
  chmodSync(join(folder, "golem"), 0o755);
  return folder;
}

const linked = temporaryFolder();
symlinkSync(BIN, join(linked, "golem"));
const shim = withScript(`"${process.execPath}" "${BIN}" "$@"`);

const run = (args, folders, options) =>
  execa(process.execPath, [BIN, ...args], { env: { PATH: folders.join(delimiter) }, reject: false, ...options });

test("the host's command gets its arguments and streams, past other copies of this CLI, and gives its status", async () => {
  const host = withScript('read line; printf "%s|" "$@" "$line"; echo oh >&2; exit 7');
  const notRunnable = write(temporaryFolder(), { golem: "" });
  const result = await run(["extension", "add", "a $b", "--help"], [linked, shim, notRunnable, host], {
    input: "in\n",
  });
  expect(result).toMatchObject({ exitCode: 7, stdout: "extension|add|a $b|--help|in|", stderr: "oh" });
});

test("a program that the host starts reaches the host too", async () => {
  const host = withScript(`if [ "$1" = serve ]; then "${process.execPath}" "${BIN}" version; else echo 9.9; fi`);
  expect((await run(["serve"], [host])).stdout).toBe("9.9");
});

test("with no host on PATH, it says so", async () => {
  expect(await run(["serve"], [shim, linked, shim])).toMatchObject({
    exitCode: 2,
    stderr: expect.stringMatching(/command of the Golem host.*is not on PATH/),
  });
});

test.each([
  ["SIGINT", { exitCode: 3, stdout: "up\ninterrupted" }],
  ["SIGHUP", { signal: "SIGHUP" }],
  ["SIGKILL", { signal: "SIGKILL" }],
])("%s ends the host", async (signal, ending) => {
  const code =
    'process.on("SIGINT", () => { console.log("interrupted"); process.exit(3); }); console.log("up"); setTimeout(() => {}, 90000)';
  const running = run(["serve"], [withScript(`exec "${process.execPath}" -e '${code}'`)], {
    forceKillAfterDelay: false,
  });
  running.stdout.once("data", () => running.kill(signal));
  // The output closes only once the host, which shares it, has ended.
  expect(await running).toMatchObject(ending);
});
