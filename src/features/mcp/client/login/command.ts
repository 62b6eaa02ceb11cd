import { shellWord } from "../../../../core/util/shell.js";

/** The command that signs in to a server, ready to paste into a shell. */
export function loginCommand(server: string, { extension, dir }: { extension?: string; dir?: string }): string {
  const place = extension ? ["--extension", extension] : dir ? ["--dir", dir] : [];
  return ["golem", "login", server, ...place].map(shellWord).join(" ");
}
