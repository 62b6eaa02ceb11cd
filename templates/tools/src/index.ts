import { ToolError } from "golem-agent-sdk";

/**
 * The date and time in a time zone.
 * @param zone An IANA time zone, such as Europe/Lisbon.
 * @param at The moment to show. Default: now.
 */
export function timeIn(zone: string, at: Date = new Date()): string {
  try {
    return at.toLocaleString("en-GB", { timeZone: zone, dateStyle: "full", timeStyle: "long" });
  } catch {
    throw new ToolError(`"${zone}" is not a time zone. Use an IANA name, such as Europe/Lisbon.`);
  }
}

// A value in a unit, times `factor`, plus `offset`, is that value in metres, kilograms or kelvins.
const UNITS = {
  m: { measures: "length", factor: 1, offset: 0 },
  km: { measures: "length", factor: 1000, offset: 0 },
  ft: { measures: "length", factor: 0.3048, offset: 0 },
  mi: { measures: "length", factor: 1609.344, offset: 0 },
  kg: { measures: "mass", factor: 1, offset: 0 },
  lb: { measures: "mass", factor: 0.45359237, offset: 0 },
  c: { measures: "temperature", factor: 1, offset: 273.15 },
  f: { measures: "temperature", factor: 5 / 9, offset: 273.15 - (32 * 5) / 9 },
};

type Unit = keyof typeof UNITS;

/**
 * Convert a length, a mass or a temperature to another unit.
 * @param value The amount to convert.
 * @param from The unit that it is in.
 * @param to The unit wanted.
 */
export function convert(value: number, from: Unit, to: Unit): string {
  const [source, target] = [UNITS[from], UNITS[to]];
  if (source.measures !== target.measures) {
    throw new ToolError(`${from} measures ${source.measures}, but ${to} measures ${target.measures}.`);
  }
  const converted = (value * source.factor + source.offset - target.offset) / target.factor;
  return `${Number(converted.toFixed(4))} ${to}`;
}

export const tools = [timeIn, convert];
