export function quantile(samples, fraction) {
  const sorted = samples.toSorted((a, b) => a - b);
  const position = (sorted.length - 1) * fraction;
  const [below, above] = [sorted[Math.floor(position)], sorted[Math.ceil(position)]];
  return below + (above - below) * (position % 1);
}

export function median(samples) {
  return quantile(samples, 0.5);
}

/** An object with the same keys, made one after another. */
export async function mapValues(object, make) {
  const made = {};
  for (const [key, value] of Object.entries(object)) made[key] = await make(value, key);
  return made;
}

/**
 * Takes one sample of every subject in each round, starting one further along each time, so that a change in the
 * machine's load falls on all alike. The `warmUp` rounds before them are not kept. Gives the samples by key.
 */
export async function interleave(subjects, { rounds, warmUp = 1 }, sample) {
  const keys = Object.keys(subjects);
  const samples = Object.fromEntries(keys.map((key) => [key, []]));
  for (let round = 0; round < warmUp + rounds; round++) {
    for (let index = 0; index < keys.length; index++) {
      const key = keys[(round + index) % keys.length];
      const value = await sample(subjects[key], key);
      if (round >= warmUp) samples[key].push(value);
    }
  }
  return samples;
}
