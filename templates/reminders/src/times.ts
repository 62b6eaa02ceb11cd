import { Cron } from "croner";
import { ToolError } from "golem-agent-sdk";

const TIME_OF_DAY = /^([01]?\d|2[0-3]):([0-5]\d)$/;
const DATE_AND_TIME = /^\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)?$/;

interface Formats {
  zone: string;
  weekday: Intl.DateTimeFormat;
  dateAndTime: Intl.DateTimeFormat;
}

/** By zone. Making them is most of the time that a long list would take. */
const formats = new Map<string | undefined, Formats>();

export interface When {
  inMinutes?: number;
  at?: string;
  cron?: string;
}

/** With no name, it gives this machine's zone. */
export function checkedZone(name: string | undefined): string {
  try {
    const { zone } = formatsOf(name);
    return name ?? zone;
  } catch {
    throw invalid(`${JSON.stringify(name)} is no time zone. Use a name such as Europe/Lisbon`);
  }
}

export function firstDue({ inMinutes, at, cron }: When, timeZone: string): Date {
  if ([inMinutes, at, cron].filter((given) => given !== undefined).length !== 1) {
    throw invalid("give exactly one of inMinutes, at and cron");
  }
  if (inMinutes !== undefined) return new Date(Date.now() + inMinutes * 60_000);
  const due = cron === undefined ? timeOf(at ?? "", timeZone) : nextOf(cron, timeZone);
  if (!due)
    throw invalid(`${JSON.stringify(at ?? cron)} is not in the future. It is now ${show(new Date(), timeZone)}`);
  return due;
}

/** The first time after now, so those that were missed do not pile up. */
export function nextOf(cron: string, timezone: string): Date | null {
  try {
    const schedule = new Cron(cron, { timezone, mode: "5-part" });
    if (schedule.getOnce()) throw new Error("it is a single time");
    return schedule.nextRun();
  } catch (error) {
    // croner's own count of the fields is of its other modes too.
    const reason = cron.trim().split(/\s+/).length === 5 ? `: ${(error as Error).message.replace(/\.$/, "")}` : "";
    throw invalid(`cron takes five fields, such as "0 9 * * mon-fri"${reason}`);
  }
}

/** For example `Tue 2027-06-01 09:00 (Europe/Lisbon)`. */
export function show(time: Date | string, timeZone: string): string {
  const date = new Date(time);
  const { weekday, dateAndTime } = formatsOf(timeZone);
  return `${weekday.format(date)} ${dateAndTime.format(date)} (${timeZone})`;
}

function formatsOf(timeZone: string | undefined): Formats {
  const known = formats.get(timeZone);
  if (known) return known;
  const weekday = new Intl.DateTimeFormat("en", { timeZone, weekday: "short" });
  // Swedish writes dates as ISO does.
  const dateAndTime = new Intl.DateTimeFormat("sv", { timeZone, dateStyle: "short", timeStyle: "short" });
  const made = { zone: weekday.resolvedOptions().timeZone, weekday, dateAndTime };
  formats.set(timeZone, made);
  return made;
}

function timeOf(at: string, timezone: string): Date | null {
  const [, hour, minute] = TIME_OF_DAY.exec(at) ?? [];
  if (hour) return nextOf(`${Number(minute)} ${Number(hour)} * * *`, timezone);
  if (!DATE_AND_TIME.test(at) || !Cron.validate(at, { timezone }).valid) {
    throw invalid(`cannot read ${JSON.stringify(at)}. Give a time such as "09:00" or "2027-06-01T09:00"`);
  }
  return new Cron(at, { timezone }).nextRun();
}

function invalid(problem: string): ToolError {
  return new ToolError(`${problem}.`, { kind: "invalid_input" });
}
