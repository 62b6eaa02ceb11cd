import type { Activity, Owner } from "./shared.js";
import { mainExtension, shared } from "./shared.js";

/** The activity that the running code stems from, whether or not it has finished. */
export function originActivity(): Activity | undefined {
  return shared().activities.getStore();
}

export function currentActivity(): Activity | undefined {
  const origin = originActivity();
  return origin?.finished ? undefined : origin;
}

/** Says what the running provider does not give its model, in place of what an earlier attempt said of that part. */
export function noteLeftOut(part: keyof NonNullable<Activity["leftOut"]>, sentences: string[]): void {
  const activity = originActivity();
  if (activity) activity.leftOut = { ...activity.leftOut, [part]: sentences };
}

/** Whose code is running, for a message. */
export function culprit(): string | undefined {
  const origin = originActivity();
  return origin?.finished ? `code left running by ${origin.label}` : origin?.label;
}

export function runActivity<Value>(activity: Activity, work: () => Value): Value {
  const { activities, onSwitch } = shared();
  if (!onSwitch) return activities.run(activity, work);
  try {
    return activities.run(activity, () => {
      onSwitch();
      return work();
    });
  } finally {
    onSwitch();
  }
}

/** Runs code of an extension that is no tool, such as a hook, under a name. */
export async function runAs<Value>(extension: Owner, label: string, work: () => Value): Promise<Awaited<Value>> {
  const activity = { extension, label, finished: false };
  try {
    return await runActivity(activity, work);
  } finally {
    activity.finished = true;
  }
}

/** The extension whose code is running. Only code that cannot be given an extension, as an author's cannot, may ask. */
export function ambientExtension(): Owner | undefined {
  return originActivity()?.extension ?? mainExtension();
}
