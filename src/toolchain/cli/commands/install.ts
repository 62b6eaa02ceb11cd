import { UsageError } from "../../../core/protocol/errors.js";
import type { Source } from "../../packaging/install/fetch.js";
import { requireTemplate } from "../../packaging/scaffold/templates.js";
import { type InstallFlags, installAndReport } from "../terminal/installation.js";

export async function run(
  spec: string | undefined,
  { template, ...flags }: InstallFlags & { template?: string },
): Promise<number> {
  await installAndReport(sourceOf(spec, template), flags);
  return 0;
}

function sourceOf(spec: string | undefined, template: string | undefined): Source {
  if (spec !== undefined && template !== undefined) throw new UsageError("give a package or --template, and not both.");
  if (spec !== undefined) return { spec };
  if (template !== undefined) return { template: requireTemplate(template) };
  throw new UsageError("name what to install: golem install <spec>, or golem install --template <template>");
}
