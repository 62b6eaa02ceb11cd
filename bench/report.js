import { availableParallelism, cpus, loadavg, release, totalmem, type } from "node:os";
import { median, quantile } from "./sampling.js";

const COLUMNS = { ours: "This package", floor: "Floor", python: "Python SDK", mcp: "MCP server", fastmcp: "FastMCP" };

/** What counts as linear: ten times the size in at most this many times the time. */
export const LINEAR = 15;

export function figure(value) {
  return value.toLocaleString("en-US", { maximumSignificantDigits: 3 });
}

function ratioTarget(samples, reference, name, limit, holds) {
  const ratio = median(samples) / median(reference);
  return { text: `${ratio.toFixed(2)} × ${name} (${limit})`, holds: holds(ratio) };
}

/** A target on the ratio of two medians. */
export function atMost(limit, samples, reference, name) {
  return ratioTarget(samples, reference, name, `at most ${limit}`, (ratio) => ratio <= limit);
}

export function atLeast(limit, samples, reference, name) {
  return ratioTarget(samples, reference, name, `at least ${limit}`, (ratio) => ratio >= limit);
}

function cell(samples) {
  if (!samples) return "";
  if (samples.length < 3) return figure(median(samples));
  const spread = (quantile(samples, 0.75) - quantile(samples, 0.25)) / 2 / median(samples);
  return `${figure(median(samples))} ±${Math.round(100 * spread)}%`;
}

/** A row is `{ title, samples, targets? }`, with its samples under the keys of `COLUMNS`. */
export function comparisonTable(rows) {
  const heading = ["Measure", ...Object.values(COLUMNS), "Target", "Holds"];
  const lines = rows.map(({ title, samples, targets = [] }) => [
    title,
    ...Object.keys(COLUMNS).map((key) => cell(samples[key])),
    targets.map(({ text }) => text).join("; "),
    targets.map(({ holds }) => (holds ? "yes" : "**no**")).join("; "),
  ]);
  return markdownTable(heading, lines);
}

/** A row is `{ title, size, once, tenTimes }`, with the samples at that size and at ten times it. */
export function scalingTable(rows) {
  const heading = ["Worst input", "Size", "Time (ms)", "At ten times the size", `Ratio (at most ${LINEAR})`];
  const lines = rows.map(({ title, size, once, tenTimes }) => {
    const ratio = median(tenTimes) / median(once);
    const shown = ratio.toFixed(1);
    return [title, figure(size), cell(once), cell(tenTimes), ratio <= LINEAR ? shown : `**${shown}**`];
  });
  return markdownTable(heading, lines);
}

/** Empty when there are no lines. */
function markdownTable(heading, lines) {
  if (lines.length === 0) return "";
  return [heading, heading.map(() => "---"), ...lines].map((cells) => `| ${cells.join(" | ")} |`).join("\n");
}

export function describeMachine() {
  const hardware = `${cpus()[0].model}, ${availableParallelism()} cores, ${Math.round(totalmem() / 2 ** 30)} GiB`;
  return `${hardware}; ${type()} ${release()}; load average ${loadavg()[0].toFixed(1)} at the start`;
}
