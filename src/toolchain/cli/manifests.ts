import { UsageError } from "../../core/protocol/errors.js";
import { type Manifest, readManifest } from "../../start/manifest/manifest.js";

/** The extensions that a command names, or the working directory's. */
export function readManifests(folders: string[]): Manifest[] {
  const manifests = (folders.length > 0 ? folders : ["."]).map((folder) => readManifest(folder));
  const twin = manifests.find(({ name }, index) => manifests.findIndex((other) => other.name === name) < index);
  if (twin)
    throw new UsageError(`two of these extensions are named ${twin.name}, and would replace each other. Rename one.`);
  return manifests;
}

/** Refuses a `--model` that is not `provider:model`. */
export function requireModelName(model: string, manifests: Manifest[]): void {
  if (/^[^:]+:./.test(model)) return;
  const id = manifests.find(({ provider }) => provider)?.provider?.id;
  const example = id && /^[^:]+$/.test(model) && model !== id ? `${id}:${model}` : `${id ?? "openai"}:<model>`;
  throw new UsageError(`--model needs provider:model, such as ${example}.`);
}
