import assert from "node:assert";
import { execa } from "execa";
import { interleave } from "../sampling.js";

const LIMIT_MB = 10;

export async function installed({ workspace, processes, quick }) {
  const { folder } = await workspace.install("golem-tools", ["--template", "tools"]);
  const [content, onDisk] = [await megabytesIn(folder, "--apparent-size"), await megabytesIn(folder)];
  const sizeRow = (title, size) => ({
    title,
    samples: { ours: [size] },
    targets: [{ text: `at most ${LIMIT_MB}`, holds: size <= LIMIT_MB }],
  });

  const built = await workspace.ours();
  const subjects = { built, installed: await workspace.install("subject", [built.folder]) };
  const times = await interleave(subjects, { rounds: quick ? 3 : 61 }, (subject) => processes.timeStart(subject));
  const { stdout: log } = await workspace.golem(["logs", "subject"]);
  assert.match(log, /call: .* ok in/, "the installed copy kept no log");
  return {
    rows: [
      sizeRow("The `tools` template, installed: its files (MB)", content),
      sizeRow("The same in blocks of the disk (MB)", onDisk),
      { title: "Spawn to first result, installed (ms)", samples: { ours: times.installed } },
      { title: "The same built and not installed, in that run (ms)", samples: { ours: times.built } },
    ],
  };
}

async function megabytesIn(folder, ...flags) {
  const { stdout } = await execa("du", ["--summarize", "--block-size=1", ...flags, folder]);
  return Number.parseInt(stdout, 10) / 1e6;
}
