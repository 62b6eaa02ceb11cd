import { type Reader, refuse, word } from "../../core/protocol/shape.js";

export interface Entrypoint {
  module: string;
  exportName: string;
}

const ENTRYPOINT = /^((?:[A-Za-z]:[\\/])?[^:]+)(?::([^:]+))?$/;

export const readEntrypoint: Reader<Entrypoint> = (value, place) => {
  const [, module, exportName = "default"] = ENTRYPOINT.exec(word(value, place)) ?? [];
  if (!module) refuse(place, '"module:export", such as "./src/index.ts:tools"', value);
  return { module: module.trim(), exportName: exportName.trim() };
};

export function formatEntrypoint({ module, exportName }: Entrypoint): string {
  return `${module}:${exportName}`;
}
