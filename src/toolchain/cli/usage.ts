import { didYouMean } from "../../runtime/manifest/nearest.js";
import { listTemplates } from "../packaging/scaffold/templates.js";

/** The command line is wrong. It exits with status 2. */
export class UsageError extends Error {}

export function requireTemplate(given: string): string {
  const names = listTemplates().map(({ name }) => name);
  if (names.includes(given)) return given;
  throw new UsageError(
    `there is no template "${given}".${didYouMean(given, names)} The templates are ${names.join(", ")}.`,
  );
}
