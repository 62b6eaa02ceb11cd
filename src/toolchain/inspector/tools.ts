import { HOST_TOOL_COUNT } from "../../core/protocol/limits.js";
import { byName } from "../../core/protocol/names.js";
import type { Registration, ToolDef } from "../../core/protocol/wire.js";
import { settlesWithin } from "../../core/util/waiting.js";
import { FEWER_TOOLS, tooManyTools } from "../../start/capabilities.js";
import type { EmbeddedHost } from "../embedded-host/host.js";
import { Refusal } from "../embedded-host/refusal.js";
import { findModelProblems } from "../packaging/check/model-fit.js";
import { findToolProblems } from "../packaging/check/tool-rules.js";
import { estimateTokens } from "../packaging/tokens.js";
import type { WatchedExtension } from "./extensions.js";
import type { ToolList, ToolSummary, ToolView } from "./wire.js";

const ANSWER_MS = 5000;

type Offered = Omit<ToolView, "hasWarnings">;

/** Every tool, with what `golem list` and `golem check` would say of it. The page calls one by its name and schema, so those are never rewritten. */
export class Tools {
  readonly #host: EmbeddedHost;
  readonly #watched: WatchedExtension[];
  readonly #offered = new WeakMap<Registration, Offered[]>();
  #madeFrom: unknown[] = [];
  #revision = 0;

  constructor(host: EmbeddedHost, watched: WatchedExtension[]) {
    this.#host = host;
    this.#watched = watched;
  }

  /** It rises when the tools have changed since it was last asked for. */
  revision(): number {
    const now = [...this.#host.registrations.list(), ...this.#watched.map(({ run }) => run?.unlisted)];
    if (now.length !== this.#madeFrom.length || now.some((one, index) => one !== this.#madeFrom[index]))
      this.#revision++;
    this.#madeFrom = now;
    return this.#revision;
  }

  list(): ToolList {
    const offered = this.#allOffered();
    const unlisted = this.#watched.flatMap(
      ({ name: extension, run }) => run?.unlisted.map((tool) => ({ ...tool, extension })) ?? [],
    );
    const crowding = tooManyTools(offered.length + HOST_TOOL_COUNT);
    return {
      tools: [...offered.sort(byName), ...unlisted.sort(byName)].map((tool) => this.#summaryOf(tool)),
      tokens: offered.reduce((sum, { tokens }) => sum + tokens, 0),
      warning: crowding && `${crowding} ${FEWER_TOOLS}`,
    };
  }

  async view(name: string): Promise<ToolView> {
    const tool = this.#allOffered().find((one) => one.name === name) ?? (await this.#unlistedView(name));
    const { parameters, tokens, warnings } = tool;
    return { ...this.#summaryOf(tool), parameters, tokens, warnings: [...this.#reportedOf(tool), ...warnings] };
  }

  /** The tool that a model names to run this one, which for one behind a search is that search's `_call`. */
  wayTo(name: string): string | undefined {
    if (this.#host.registrations.withTool(name)) return name;
    const { search, obstacle } =
      this.#watched.flatMap(({ run }) => run?.unlisted ?? []).find((tool) => tool.name === name) ?? {};
    return search === undefined || obstacle ? undefined : `${search}_call`;
  }

  /** The schemas of a large API take seconds to make, so its extension is asked for one at a time. */
  async #unlistedView(name: string): Promise<Offered> {
    for (const { name: extension, run, supervisor } of this.#watched) {
      const tool = run?.unlisted.find((one) => one.name === name);
      const asking = tool && supervisor.current?.remote.parametersOf(name);
      if (!asking) continue;
      if (!(await settlesWithin(asking, ANSWER_MS)))
        throw new Refusal(503, `${extension} does not answer. Its code is busy or paused.`);
      const definition = { name, description: tool.description, parameters: JSON.parse((await asking) ?? "{}") };
      return { ...tool, ...definition, extension, tokens: estimateTokens(definition), warnings: [] };
    }
    throw new Refusal(404, `No running extension has a tool named ${name}.`);
  }

  #allOffered(): Offered[] {
    return this.#host.registrations.list().flatMap((registration) => {
      const made =
        this.#offered.get(registration) ?? (registration.tools ?? []).map((tool) => checked(tool, registration.name));
      this.#offered.set(registration, made);
      return made;
    });
  }

  #summaryOf(tool: Omit<ToolSummary, "hasWarnings"> & { warnings?: string[] }): ToolSummary {
    const { name, description, id, search, obstacle, extension, warnings = [] } = tool;
    const hasWarnings = warnings.length + this.#reportedOf(tool).length > 0;
    return {
      name,
      description: this.#host.secrets.redactData(description),
      id,
      search,
      obstacle,
      extension,
      hasWarnings,
    };
  }

  #reportedOf({ name, extension }: { name: string; extension: string }): string[] {
    return this.#watched.find((one) => one.name === extension)?.run?.warnings.get(name) ?? [];
  }
}

function checked(
  { name, description = "", parameters }: Partial<ToolDef> & Omit<ToolDef, "description">,
  extension: string,
): Offered {
  const tool = { name, description, parameters };
  const findings = [...findToolProblems({ tools: [tool] }, []), ...findModelProblems({ tools: [tool] })];
  const warnings = findings.filter(({ level }) => level !== "note").map(({ message }) => message);
  return { ...tool, extension, tokens: estimateTokens(tool), warnings };
}
