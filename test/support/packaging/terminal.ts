import { execa } from "execa";
import { expect, onTestFinished } from "vitest";
import { BIN } from "../project.js";
import { eventually } from "../running.js";

/** The `script` of util-linux gives a program a real terminal. Other systems' takes other arguments. */
export const hasTerminal = process.platform === "linux";

/** Starts the CLI at a terminal. */
export function atTerminal(args, { cwd, env }) {
  const words = [process.execPath, BIN, ...args].map((word) => `'${word.replaceAll("'", "'\\''")}'`);
  const command = `stty cols 200 rows 50; exec ${words.join(" ")}`;
  const child = execa("script", ["--quiet", "--return", "--command", command, "/dev/null"], {
    cwd,
    env: { ...env, CI: undefined, SHELL: "/bin/sh", TERM: "xterm" },
    reject: false,
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  let shown = "";
  child.stdout.on("data", (chunk) => {
    shown += chunk;
  });
  return {
    child,
    shown: () => shown,
    shows: (text) => eventually(() => expect(shown).toContain(text), 300_000),
    type: (keys) => child.stdin.write(keys),
  };
}

/** Types each answer once its question has been shown. Gives all that was shown. */
export async function golemAtTerminal(user, args, answers) {
  const terminal = atTerminal(args, { cwd: user.home, env: user.env });
  for (const [question, keys] of Object.entries(answers)) {
    await terminal.shows(question);
    terminal.type(keys);
  }
  return { exitCode: (await terminal.child).exitCode, shown: terminal.shown() };
}
