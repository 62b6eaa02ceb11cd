import { HOST_TOOL_COUNT } from "../../../core/protocol/limits.js";
import type { Capabilities, ToolDef } from "../../../core/protocol/wire.js";
import { listed } from "../../../core/util/text.js";
import { lowerTool } from "../../../features/models/request.js";
import { type ModelTarget, TARGETS } from "../../../features/models/schema/targets.js";
import { FEWER_TOOLS, tooManyTools } from "../../../start/capabilities.js";
import { type Finding, note, warning } from "./finding.js";

/** How many findings of one level are shown, since an imported set may have a thousand tools with the same trait. */
const SHOWN = 10;
const PATHS_SHOWN = 3;

/** What some model will not get of these tools, even after their schemas are lowered. */
export function findModelProblems({ tools = [] }: Capabilities): Finding[] {
  const crowding = tooManyTools(tools.length + HOST_TOOL_COUNT, { isLowerBound: true });
  const findings = tools.flatMap(findLosses);
  const shown = (["warning", "note"] as const).flatMap((level) => {
    const all = findings.filter((finding) => finding.level === level);
    const rest = { level, message: `and ${all.length - SHOWN} more of this kind.` };
    return all.length > SHOWN ? [...all.slice(0, SHOWN), rest] : all;
  });
  return [...(crowding ? [warning(`${crowding} ${FEWER_TOOLS}`)] : []), ...shown];
}

function findLosses(tool: Omit<ToolDef, "description">): Finding[] {
  const results = (Object.keys(TARGETS) as ModelTarget[]).map((target) => ({ target, ...lowerTool(tool, target) }));
  const findings = results.flatMap(({ target, refusals }) => {
    if (refusals.length === 0) return [];
    // No template asks for strict tools, and a map is a fair thing for a tool to take.
    const report = target === "openai-strict" ? note : warning;
    return [report(`tool ${tool.name} cannot be offered to ${TARGETS[target].label}: ${someOf(refusals, "; ")}.`)];
  });
  const cut = results.filter(({ cuts }) => cuts.length > 0);
  if (cut.length === 0) return findings;
  const labels = listed(cut.map(({ target }) => TARGETS[target].label));
  const paths = [...new Set(cut.flatMap(({ cuts }) => cuts))].map((path) => path || "its root");
  return [
    ...findings,
    warning(
      `tool ${tool.name} has a recursive or very large type, which is cut off for ${labels} at ${someOf(paths, ", ")}. ` +
        "A flat list is easier for a model to fill in.",
    ),
  ];
}

function someOf(items: string[], separator: string): string {
  const rest = items.length - PATHS_SHOWN;
  return items.slice(0, PATHS_SHOWN).join(separator) + (rest > 0 ? `, and ${rest} more` : "");
}
