import { signal } from "@preact/signals";
import type { JSX } from "preact";
import { useRef } from "preact/hooks";
import { areTooMuchToShow, MIB, SHOWN_FILES, SHOWN_FILES_BYTES } from "../../../../core/protocol/limits.js";
import { printable } from "../../../../core/util/text.js";
import type { Upload } from "../../wire.js";
import { Icon } from "../parts/icon.js";

/** The files that will go with the next message. */
export const files = signal<File[]>([]);

export function attach(added: FileList | null): void {
  files.value = [...files.value, ...(added ?? [])];
}

export function AttachButton(): JSX.Element {
  const input = useRef<HTMLInputElement>(null);
  function take({ currentTarget }: { currentTarget: HTMLInputElement }): void {
    attach(currentTarget.files);
    // Otherwise the same file could not be chosen again.
    currentTarget.value = "";
  }
  return (
    <>
      <button type="button" aria-label="Attach files" title="Attach files" onClick={() => input.current?.click()}>
        <Icon name="attach" />
      </button>
      <input ref={input} type="file" multiple hidden onChange={take} />
    </>
  );
}

export function Attachments(): JSX.Element | null {
  if (files.value.length === 0) return null;
  function remove(index: number): void {
    files.value = files.value.toSpliced(index, 1);
  }
  return (
    <div class="actions">
      {[...files.value.entries()].map(([index, { name }]) => (
        <button key={index} type="button" aria-label={`Remove ${name}`} onClick={() => remove(index)}>
          <span class="name">{printable(name)}</span>
          <Icon name="remove" />
        </button>
      ))}
    </div>
  );
}

/** Why these files cannot go with one message, if they cannot. */
export function excessOf(chosen: File[]): string | undefined {
  const isOver = areTooMuchToShow(chosen.map(({ size }) => size));
  return isOver
    ? `A message takes ${SHOWN_FILES} files, of ${SHOWN_FILES_BYTES / MIB} MiB in all. Remove some.`
    : undefined;
}

export function uploadsOf(chosen: File[]): Promise<Upload[]> {
  return Promise.all(chosen.map(async (file) => ({ name: file.name, type: file.type, base64: await base64Of(file) })));
}

function base64Of(file: File): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = (): void => resolve(String(reader.result).replace(/^[^,]*,?/, ""));
    reader.onerror = (): void => reject(new Error(`${file.name} cannot be read. Attach it again.`));
    reader.readAsDataURL(file);
  });
}
