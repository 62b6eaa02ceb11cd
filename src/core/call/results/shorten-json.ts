import { isStructured, nestsTooDeeply, parseJson, quoteLongNumbers } from "../../protocol/json.js";
import { shorten } from "../../util/text.js";

/** How much is kept of each list, string and object. */
interface Caps {
  items: number;
  characters: number;
  keys: number;
}

const WHOLE: Caps = { items: Infinity, characters: Infinity, keys: Infinity };
/** Whole items tell a model most, so each cap is lowered only once those before it are at their least. */
const LEAST: Caps = { items: 1, characters: 60, keys: 0 };

export function readJson(text: string): object | undefined {
  return /^\s*[[{]/.test(text) && !nestsTooDeeply(text) ? (parseJson(quoteLongNumbers(text)) as object) : undefined;
}

/** Valid JSON of at most `room` bytes, if any is that short. It says how much each list and object has lost. */
export function shortenJson(json: object, room: number): string {
  const caps = { ...WHOLE };
  const write = (tried: Caps): string => JSON.stringify(capped(json, tried));
  for (const cap of ["items", "characters", "keys"] as const) {
    const fits = (size: number): boolean => Buffer.byteLength(write({ ...caps, [cap]: size })) <= room;
    if (cap === "characters") {
      // A long string is at fault, so the short lists beside it get their items back.
      const withItems = (items: number): boolean =>
        Buffer.byteLength(write({ ...caps, items, characters: Math.floor(room / 2) })) <= room;
      caps.items = largest(withItems, LEAST.items, room);
    }
    const isEnough = fits(LEAST[cap]);
    caps[cap] = isEnough ? largest(fits, LEAST[cap], room) : LEAST[cap];
    if (isEnough) return write(caps);
  }
  return write({ ...caps, items: 0 });
}

function capped(value: unknown, caps: Caps): unknown {
  if (typeof value === "string") return shorten(value, caps.characters);
  if (!isStructured(value)) return value;
  if (Array.isArray(value)) {
    const kept = value.slice(0, caps.items).map((item) => capped(item, caps));
    return kept.length < value.length ? [...kept, `… ${value.length - kept.length} more of ${value.length}`] : kept;
  }
  const entries = Object.entries(value);
  const kept = entries.slice(0, caps.keys).map(([key, member]) => [key, capped(member, caps)]);
  if (kept.length < entries.length) kept.push(["…", `${entries.length - kept.length} more of ${entries.length}`]);
  return Object.fromEntries(kept);
}

/** The search doubles before it halves, since trying a large size costs as much as the whole result. */
function largest(fits: (size: number) => boolean, least: number, most: number): number {
  let size = least;
  let step = 1;
  for (; size + step <= most && fits(size + step); step *= 2) size += step;
  for (step /= 2; step >= 1; step /= 2) if (fits(size + step)) size += step;
  return size;
}
