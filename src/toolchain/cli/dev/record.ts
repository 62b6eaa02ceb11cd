import { lstatSync } from "node:fs";
import { format, parse } from "node:path";
import { SetupError, UsageError } from "../../../core/protocol/errors.js";
import { hashOf, hashOfFile } from "../../../core/util/hash.js";
import { printable } from "../../../core/util/text.js";
import { describeThrown } from "../../../core/util/thrown.js";
import { hasEnded } from "../../../features/tasks/words.js";
import type { EmbeddedHost } from "../../embedded-host/host.js";
import { recordingText, requireWritable, writeRecordingText } from "../../recording/file.js";
import { Recorder } from "../../recording/recorder.js";
import { paint } from "../terminal/style.js";

/** `golem dev --record`: the whole file is written again after each turn and task, so however the session ends, it is there. */
export class RecordFile {
  #path: string;
  /** The hash of what was last written. */
  #written: string | null = null;
  #hasFailed = false;

  /** Refuses a path that is taken or cannot be written. */
  constructor(path: string) {
    if (!path.trim() || /[\\/]$/.test(path))
      throw new UsageError("--record needs the name of a file, such as test/recordings/first.json.");
    // `golem replay` would pass over it in a folder.
    if (!path.endsWith(".json")) throw new UsageError(`a recording's name ends in .json. Use --record ${path}.json.`);
    requireWritable(path);
    if (isTaken(path))
      throw new SetupError(`${path} exists already. Delete it, or record to another file, such as ${freeName(path)}.`);
    this.#path = path;
  }

  /** Returns the way to stop, which says whether all was saved. */
  follow(host: EmbeddedHost, print: (line: string) => void): () => boolean {
    // A recording that was made before an edit is what shows the effect of that edit.
    const recorder = new Recorder(host, { keepsOldCode: true });
    let hasTurns = false;
    let isStopped = false;
    const save = (): void => {
      if (hasTurns && !isStopped) this.#save(recorder, print);
    };
    host.events.on("turn-posted", async ({ ended }) => {
      await ended;
      hasTurns = true;
      save();
    });
    host.events.on("task", (_extension, task) => hasEnded(task) && save());
    // A value that is in the file may only now turn out to be a secret.
    const { onAdd } = host.secrets;
    host.secrets.onAdd = (secret) => {
      onAdd?.(secret);
      save();
    };
    print(paint("dim", `Recording to ${this.#path}`));
    return () => {
      save();
      // A turn that is cut short by the end of the session would make no test.
      isStopped = true;
      if (!hasTurns) print(paint("yellow", "No turn ended, so nothing was recorded."));
      else if (!this.#hasFailed) print(paint("dim", `Recorded ${this.#path}. Run it with \`golem replay\`.`));
      if (hasTurns) for (const omission of recorder.omissionsOf()) print(paint("yellow", printable(omission)));
      return !this.#hasFailed;
    };
  }

  #save(recorder: Recorder, print: (line: string) => void): void {
    try {
      const text = recordingText(recorder.recordingOf());
      if (!this.#hasFailed && hashOf(text) === this.#written) return;
      if (isTaken(this.#path) && hashOfFile(this.#path) !== this.#written) {
        const next = freeName(this.#path);
        print(
          paint("yellow", `warning: something else has written ${this.#path}, so the recording goes on in ${next}.`),
        );
        this.#path = next;
      }
      writeRecordingText(this.#path, text);
      this.#written = hashOf(text);
      this.#hasFailed = false;
    } catch (error) {
      this.#hasFailed = true;
      print(paint("red", `error: ${describeThrown(error)}`));
    }
  }
}

function isTaken(path: string): boolean {
  return lstatSync(path, { throwIfNoEntry: false }) !== undefined;
}

function freeName(path: string): string {
  const { dir, name, ext } = parse(path);
  for (let count = 2; ; count++) {
    const candidate = format({ dir, name: `${name}-${count}`, ext });
    if (!isTaken(candidate)) return candidate;
  }
}
