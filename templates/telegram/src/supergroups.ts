import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dataDir } from "golem-agent-sdk";

// A group that becomes a supergroup gets a new id. Its chat keeps the first, and so its conversation and its questions.

const FORMAT = 1;

type Moves = { from: number; to: number }[];

let moves: Moves | undefined;

export function firstIdOf(id: number): number {
  return known().find(({ to }) => to === id)?.from ?? id;
}

export function currentIdOf(id: number): number {
  return known().find(({ from }) => from === id)?.to ?? id;
}

export function noteMove(from: number, to: number): void {
  if (currentIdOf(from) === to) return;
  moves = [...known(), { from, to }];
  const file = dataDir("supergroups.json");
  writeFileSync(`${file}.new`, JSON.stringify({ format: FORMAT, moves }), { flush: true });
  renameSync(`${file}.new`, file);
}

function known(): Moves {
  if (moves) return moves;
  const file = dataDir("supergroups.json");
  const stored = existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : { format: FORMAT, moves: [] };
  if (stored.format !== FORMAT) throw new Error(`${file} was written by a newer version of this channel. Upgrade it.`);
  moves = stored.moves as Moves;
  return moves;
}
