import { hostConfFile, modelIn, valueAt } from "../../../core/environment/host-conf.js";
import type { JsonObject } from "../../../core/protocol/json.js";
import { HOST_TOOL_COUNT } from "../../../core/protocol/limits.js";
import { listed } from "../../../core/util/text.js";
import { FEWER_TOOLS, tooManyTools } from "../../../start/capabilities.js";
import { HIDES_MEMORIES, MODEL_SETTINGS } from "../install/host-conf.js";
import type { ExtensionStatus, Offer, Problem } from "./extension-status.js";

// What is wrong between the extensions, or between them and the host's settings.

export function findUnofferedProviders(conf: JsonObject, extensions: Offer[]): Problem[] {
  // An extension that could not be read may offer any provider.
  if (extensions.some(({ providers }) => providers === null)) return [];
  const providers = extensions.flatMap((extension) => extension.providers ?? []);
  return MODEL_SETTINGS.flatMap(({ key, route, use, isInSettingsPage }) => {
    const given = valueAt(conf, ...key.split("."), "provider");
    const id = modelIn(conf, key).provider;
    const able = providers.filter(({ routes }) => routes?.includes(route) ?? true).map((provider) => provider.id);
    if (able.includes(id)) return [];
    const state = `${key}.provider is ${JSON.stringify(id)}${given ? "" : " (the host's default)"}`;
    const lack = providers.some((provider) => provider.id === id) ? `has no ${route}` : "no installed extension offers";
    const place = isInSettingsPage ? "the host's settings page" : hostConfFile();
    const change =
      able.length > 0
        ? `Set it to ${able.map((name) => JSON.stringify(name)).join(" or ")} in ${place}, or install`
        : "Install";
    return [
      {
        problem: `${state}, which ${lack}, so ${use} will fail.`,
        fix: `${route === "embed" ? `${HIDES_MEMORIES} ` : ""}${change} a provider with ${route}. One that you run beside the host with \`golem start\` is not seen here.`,
      },
    ];
  });
}

export function findSharedNames(extensions: Offer[]): Problem[] {
  const tools = sharedAmong(extensions, ({ tools }) => tools?.map(({ name }) => name));
  const providers = sharedAmong(extensions, ({ providers }) => providers?.map(({ id }) => id));
  const describe =
    (kind: string, fix: string) =>
    ([owners, names]: [string, string[]]): Problem => ({
      problem: `${owners} each have the ${kind}${names.length > 1 ? "s" : ""} ${listed(names)}, so the host refuses all of whichever starts later.`,
      fix,
    });
  return [
    ...[...tools].map(describe("tool", "Uninstall one of them, or rename its tool and install it again.")),
    ...[...providers].map(
      describe("provider", "Uninstall one of them, or change its provider's id and install it again."),
    ),
  ];
}

/** The host takes both, as when a template is installed beside its own Python channel. */
export function findSharedChannels(extensions: Offer[]): Problem[] {
  return [...sharedAmong(extensions, ({ channels }) => channels ?? undefined)].map(([owners, ids]) => ({
    problem: `${owners} each have the channel ${listed(ids)}. With one bot, each would miss messages or answer them twice.`,
    fix: "Remove the one that you no longer want, unless each has a bot of its own.",
  }));
}

/** The names that several extensions have, by those extensions. */
function sharedAmong(extensions: Offer[], namesOf: (extension: Offer) => string[] | undefined): Map<string, string[]> {
  const owners = new Map<string, string[]>();
  for (const extension of extensions)
    for (const name of namesOf(extension) ?? []) owners.set(name, [...(owners.get(name) ?? []), extension.name]);
  const shared = new Map<string, string[]>();
  for (const [name, all] of owners)
    if (all.length > 1) shared.set(listed(all), [...(shared.get(listed(all)) ?? []), name]);
  return shared;
}

export function findTooManyTools(extensions: Offer[]): Problem[] {
  const counts = extensions.map(({ name, tools }) => ({ name, count: tools?.length ?? 0 }));
  const total = counts.reduce((sum, { count }) => sum + count, HOST_TOOL_COUNT);
  const [largest] = counts.sort((a, b) => b.count - a.count);
  const problem = tooManyTools(total, { isLowerBound: extensions.some(({ tools }) => tools === null) });
  return problem && largest ? [{ problem, fix: `${largest.name} has ${largest.count}. ${FEWER_TOOLS}` }] : [];
}

export function findStrandedEvents(extensions: ExtensionStatus[]): Problem[] {
  const waiting = extensions.filter(({ waitingEvents }) => waitingEvents).map(({ name }) => name);
  if (waiting.length === 0 || extensions.some(({ channels }) => channels?.length !== 0)) return [];
  return [
    {
      problem: `The events of ${listed(waiting)} do not reach the agent, because no chat channel is installed.`,
      fix: "Install one, such as with `golem install --template telegram`.",
    },
  ];
}
