import { log } from "../../../api/log.js";
import { isAbout } from "../../../core/call/rules.js";
import type { Permission } from "../../../core/call/types.js";
import type { ToolAccess } from "../../../core/extension/events.js";
import type { OwnerRule } from "../../../core/extension/owner-rules.js";
import { tellUser } from "../../../core/extension/stderr.js";
import { SetupError, UsageError } from "../../../core/protocol/errors.js";
import { matchesAny } from "../../../core/protocol/names.js";
import { shellWord } from "../../../core/util/shell.js";
import { printable } from "../../../core/util/text.js";
import { readableRun } from "../../../installed/run-record.js";
import { Upgrade } from "../../../installed/upgrade.js";
import { suggestPattern } from "../../../start/unmatched-rules.js";
import { stateFolderOf } from "../../packaging/install/host-conf.js";
import { type InstalledExtension, installedNamed, runningCopies } from "../../packaging/install/installed.js";
import { changeOwnerRules, flagOf, knownTools, readOwnerRules, readsRules } from "../../packaging/permissions.js";
import { print, printJson } from "../terminal/style.js";
import { describeTools, needOf, reportTools, someOf } from "../terminal/tools.js";

type Flags = Partial<Record<Permission | "clear", string[]>> & { json?: boolean };

const PATTERN_LENGTH = 200;
const OUTCOMES = { allow: "Allowed", ask: "Needs approval", deny: "Denied", depends: "May ask or refuse" };

export async function run(given: string, { json, clear = [], ...lists }: Flags): Promise<number> {
  const extension = installedNamed(given, "Only an extension that it made can follow your rules.");
  const { name, folder } = extension;
  const since = new Date().toISOString();
  // Of two names for one tool the later holds, so the strictest comes last.
  const added = (["allow", "ask", "deny"] as const).flatMap((permission) =>
    [...new Set(lists[permission])].map((pattern) => ({ permission, pattern, since })),
  );
  const isChange = added.length + clear.length > 0;
  if (!readsRules(extension) && (added.length > 0 || !isChange)) {
    throw new SetupError(
      `${name} has a copy of golem-agent-sdk that is too old to follow your rules, so none guards it. Run: golem upgrade ${name}`,
    );
  }
  const proven = new Upgrade(folder, extension.release, stateFolderOf(name)).provenRelease;
  if (added.length > 0 && !readsRules(extension, proven)) {
    throw new SetupError(
      `no rule was set: ${name} has not started since its upgrade. If that start fails, the version before returns, which is too old to follow your rules. Start Golem, and run this again once \`golem status\` shows it running.`,
    );
  }
  if (isChange) await change(extension, added, clear);
  else readOwnerRules(name);
  for (const { pid } of runningCopies(folder).filter(({ release }) => !readsRules(extension, release)))
    log.warn(`the version of ${name} that is running is too old to follow your rules. To end it: kill ${pid}`);
  const report = reportTools(extension);
  const problems = report.problems.map(({ problem, fix }) => printable(`${problem} ${fix}`));
  if (json) await printJson(report);
  else if (!isChange) await print(`${[describeTools(extension, { namesGuarded: true }), ...problems].join("\n")}\n`);
  return 0;
}

/** Makes all the changes or none, and says what each has done. */
async function change(extension: InstalledExtension, added: OwnerRule[], clear: string[]): Promise<void> {
  const { name } = extension;
  const { tools, isWhole } = knownTools(extension, readableRun(stateFolderOf(name)));
  const about = ({ permission, pattern }: OwnerRule): ToolAccess[] =>
    tools.filter((tool) => isAbout(permission, pattern, tool));
  for (const rule of added) {
    const twin = added.find((other) => other !== rule && other.pattern === rule.pattern);
    if (twin) throw new UsageError(`${flagOf(rule)} and ${flagOf(twin)} contradict each other. Give one of them.`);
    if (!rule.pattern.trim() || rule.pattern.length > PATTERN_LENGTH)
      throw new UsageError(
        `--${rule.permission} takes a tool's name or a pattern, of 1 to ${PATTERN_LENGTH} characters.`,
      );
    const matched = about(rule);
    if (matched.length === 0 && isWhole)
      throw new SetupError(`${describeMiss(name, rule, tools)} \`golem permit ${name}\` lists the tools.`);
    if (rule.permission === "allow" && matched.length > 0 && matched.every((tool) => tool.permission === "deny"))
      throw new SetupError(
        `${flagOf(rule)} cannot take effect, so no rule was changed.\n${outcomesOf(matched, [], tools)}`,
      );
  }

  let cleared: OwnerRule[] = [];
  let rules: OwnerRule[] = [];
  await changeOwnerRules(name, (stored) => {
    cleared = [...new Set(clear.flatMap((pattern) => rulesToClear(stored, pattern)))];
    const kept = stored.filter((rule) => !cleared.includes(rule) && !added.some((one) => one.pattern === rule.pattern));
    rules = [...kept, ...added];
    return rules;
  });
  const tell = (verb: string, rule: OwnerRule): void =>
    tellUser(`${verb} ${flagOf(rule)} for ${name}.\n${outcomesOf(about(rule), rules, tools)}`.trimEnd());
  for (const rule of cleared) tell("Cleared", rule);
  for (const rule of added) {
    tell("Set", rule);
    if (about(rule).length === 0)
      log.warn(`${describeMiss(name, rule, tools)} Not all of its tools are known yet, so the rule is kept.`);
  }
}

/** The rule with that very pattern, or else those that the pattern covers. */
function rulesToClear(rules: OwnerRule[], pattern: string): OwnerRule[] {
  const same = rules.filter((rule) => rule.pattern === pattern);
  const found = same.length > 0 ? same : rules.filter((rule) => matchesAny([pattern], rule.pattern));
  if (found.length > 0) return found;
  const others = rules.length > 0 ? `Your rules are: ${rules.map(flagOf).join(" ")}` : "You have set none.";
  throw new SetupError(`you have no rule for ${shellWord(pattern)}. ${others}`);
}

function describeMiss(extension: string, rule: OwnerRule, tools: ToolAccess[]): string {
  // `allow` does not take the shorter names that the other lists do.
  const [meant] = tools.filter((tool) => isAbout("ask", rule.pattern, tool));
  const full = meant && (rule.pattern === `${meant.search}_call` ? `${meant.search}_*` : meant.name);
  const names = tools.map(({ name }) => name);
  const suggestion = full ? ` Did you mean "${full}"?` : suggestPattern(rule.pattern, names);
  return `${flagOf(rule)} matches no tool of ${extension}.${suggestion}`;
}

/** What the tools need under these rules, with a line for each reason. */
function outcomesOf(tools: ToolAccess[], rules: OwnerRule[], all: ToolAccess[]): string {
  const groups = new Map<string, string[]>();
  for (const tool of tools) {
    const { permission, why } = needOf(tool, rules, all);
    const stands = tool.permission === "deny" ? ", which no rule of yours can loosen" : "";
    const outcome = `${OUTCOMES[permission ?? "depends"]}${why && ` (${why}${stands})`}`;
    groups.set(outcome, [...(groups.get(outcome) ?? []), tool.name]);
  }
  return [...groups].map(([outcome, names]) => `  ${outcome}: ${someOf(names, 5)}`).join("\n");
}
