import type { Secrets } from "../../core/extension/secrets/secrets.js";
import { HOST_TOOL_COUNT } from "../../core/protocol/limits.js";
import { byName } from "../../core/protocol/names.js";
import type { Registration } from "../../core/protocol/wire.js";
import { FEWER_TOOLS, tooManyTools } from "../../start/capabilities.js";
import { findModelProblems } from "../packaging/check/model-fit.js";
import { findToolProblems } from "../packaging/check/tool-rules.js";
import { estimateTokens } from "../packaging/tokens.js";
import type { WatchedExtension } from "./extensions.js";
import type { ToolList, ToolView } from "./wire.js";

const views = new WeakMap<Registration, ToolView[]>();

/**
 * The tools as the model gets them, with what `golem list` and `golem check` would say of each. Names and schemas are
 * never rewritten, since the page calls a tool by them.
 */
export function listTools(
  registrations: Registration[],
  watched: Map<string, WatchedExtension>,
  secrets: Secrets,
): ToolList {
  const tools = registrations.flatMap(viewsOf).map((tool) => {
    const reported = watched.get(tool.extension)?.warningsOf(tool.name) ?? [];
    return { ...tool, description: secrets.redactData(tool.description), warnings: [...reported, ...tool.warnings] };
  });
  const crowding = tooManyTools(tools.length + HOST_TOOL_COUNT);
  return { tools: tools.sort(byName), warning: crowding && `${crowding} ${FEWER_TOOLS}` };
}

function viewsOf(registration: Registration): ToolView[] {
  const made =
    views.get(registration) ??
    (registration.tools ?? []).map(({ name, description = "", parameters }) => {
      const tool = { name, description, parameters };
      const findings = [...findToolProblems({ tools: [tool] }, []), ...findModelProblems({ tools: [tool] })];
      const warnings = findings.filter(({ level }) => level !== "note").map(({ message }) => message);
      return { ...tool, extension: registration.name, tokens: estimateTokens(tool), warnings };
    });
  views.set(registration, made);
  return made;
}
