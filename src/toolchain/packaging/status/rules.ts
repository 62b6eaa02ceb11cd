import { isAbout } from "../../../core/call/rules.js";
import type { OwnerRule } from "../../../core/extension/owner-rules.js";
import { shellWord } from "../../../core/util/shell.js";
import { describeThrown } from "../../../core/util/thrown.js";
import type { Run } from "../../../installed/run-record.js";
import { suggestPattern } from "../../../start/unmatched-rules.js";
import type { InstalledExtension } from "../install/installed.js";
import { flagOf, knownTools, readOwnerRules, readsRules } from "../permissions.js";
import type { Problem } from "./extension-status.js";

/** The rules, the author's and the owner's, that seem to guard something and do not. */
export function findUselessRules(installed: InstalledExtension, run: Run | undefined): Problem[] {
  const { name } = installed;
  const isRead = readsRules(installed);
  let rules: OwnerRule[];
  try {
    rules = readOwnerRules(name);
  } catch (error) {
    const problem = `Your rules for ${name} cannot be read${isRead ? ", so it denies every call" : ""}.`;
    return [{ problem, fix: describeThrown(error) }];
  }
  if (!isRead) {
    const problem = `Your rules for ${name} guard nothing: its copy of golem-agent-sdk is too old to read them.`;
    return rules.length > 0 ? [{ problem, fix: `Run: golem upgrade ${name}` }] : [];
  }
  const { tools, isWhole, uselessRules } = knownTools(installed, run);
  const names = tools.map((tool) => tool.name);
  const unmatched = rules.filter(
    ({ permission, pattern }) =>
      isWhole && permission !== "allow" && !tools.some((tool) => isAbout(permission, pattern, tool)),
  );
  return [
    ...uselessRules.map((problem) => ({
      problem: `In ${name}, ${problem}`,
      fix: `Tell its author. If the tool has a new name, guard that yourself: golem permit ${name} --ask <tool>`,
    })),
    ...unmatched.map((rule) => ({
      problem: `Your rule ${flagOf(rule)} matches no tool of ${name}.${suggestPattern(rule.pattern, names)}`,
      fix: `If the tool has a new name, set a rule for that. Then run: golem permit ${name} --clear ${shellWord(rule.pattern)}`,
    })),
  ];
}
