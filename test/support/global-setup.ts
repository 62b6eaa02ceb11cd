import { mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";

/** Gives every test, and every process that one starts, a temporary HOME and TMPDIR. */
export default function setup({ config }) {
  if (process.env.TEST_REAL_HOME) return undefined;
  const root = realpathSync(mkdtempSync(join(tmpdir(), "golem-test-")));
  for (const folder of ["home", "tmp"]) mkdirSync(join(root, folder));
  for (const name of Object.keys(process.env)) {
    if (/^(GOLEM_|XDG_|npm_)/i.test(name)) delete process.env[name];
  }
  // Reading them triples the start of each of the thousands of Node.js processes, and loopback needs none.
  if (["main", "process", "scenarios", "slow", "installs"].includes(config.name))
    delete process.env.NODE_EXTRA_CA_CERTS;
  // Tests run side by side, so the type checker's own threads would only add work.
  process.env.GOMAXPROCS = "1";
  Object.assign(process.env, { TEST_REAL_HOME: homedir(), HOME: join(root, "home"), TMPDIR: join(root, "tmp") });
  return () => rmSync(root, { recursive: true, force: true });
}
