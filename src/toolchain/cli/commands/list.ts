import type { Capabilities } from "../../../core/protocol/wire.js";
import { printable } from "../../../core/util/text.js";
import { capabilitiesOf } from "../../../start/capabilities.js";
import { settleTools } from "../../../start/start.js";
import { findModelProblems } from "../../packaging/check/model-fit.js";
import { describeCost, estimateTokens } from "../../packaging/tokens.js";
import { inChildProcess, type Output } from "../isolate.js";
import { sayFindings } from "../terminal/findings.js";
import { paint } from "../terminal/style.js";
import { withExtension } from "../with-extension.js";

export function run(folder = ".", { json }: { json?: boolean }): Promise<number> {
  return inChildProcess((output) =>
    withExtension(folder, { purpose: "look" }, async (started) => {
      await settleTools(started);
      const { tools = [], providers = [], channels = [] } = capabilitiesOf(started);
      const registration = { name: started.manifest.name, tools, providers, channels };
      output.write(`${json ? printable(JSON.stringify(registration, null, 2)) : describe(registration, output)}\n`);
      if (!json) sayFindings(findModelProblems(registration));
      return 0;
    }),
  );
}

function describe({ tools, providers, channels }: Required<Capabilities>, output: Output): string {
  const heading = (text: string): string => paint("bold", text, output);
  const indent = (text: string): string => printable(text).replace(/^(?=.)/gm, "  ");
  const sections = [
    ...tools.map((tool) =>
      [
        heading(tool.name),
        indent(tool.description || "(no description)"),
        indent(compactJson(tool.parameters)),
        paint("dim", indent(describeCost([estimateTokens(tool)])), output),
      ].join("\n"),
    ),
    ...(tools.length > 1
      ? [`${tools.length} tools: ${describeCost(tools.map(estimateTokens))} in every request to the model.`]
      : []),
    ...providers.map(({ id, ...routes }) => `${heading(`provider ${id}`)}\n  ${Object.keys(routes).join(", ")}`),
    ...channels.map(({ id }) => heading(`channel ${id}`)),
  ];
  return sections.join("\n\n") || "There are no tools at present.";
}

/** The exact schema, with whatever fits on one line kept on one. */
function compactJson(value: unknown, margin = ""): string {
  const line = JSON.stringify(value, null, 1).replace(/\n\s*/g, " ");
  if (line.length + margin.length <= 100 || typeof value !== "object" || value === null) return line;
  const inner = `${margin}  `;
  const members = Object.entries(value)
    .filter(([, member]) => member !== undefined)
    .map(
      ([key, member]) => inner + (Array.isArray(value) ? "" : `${JSON.stringify(key)}: `) + compactJson(member, inner),
    );
  return Array.isArray(value) ? `[\n${members.join(",\n")}\n${margin}]` : `{\n${members.join(",\n")}\n${margin}}`;
}
