export interface Settings {
  botToken: string;
  appToken: string;
  apiUrl: string;
  /** The first is the owner. */
  users: string[];
}

/** `golem` has already filled in the defaults, and checked that the required ones are there. */
export function readSettings(): Settings {
  const apiUrl = process.env.SLACK_API_URL?.trim() ?? "";
  if (!/^https?:\/\//.test(apiUrl) || !URL.parse(apiUrl)) {
    throw new Error(`SLACK_API_URL must be a URL such as https://slack.com/api, but it is ${JSON.stringify(apiUrl)}.`);
  }
  // 0 stands for nobody.
  const users = (process.env.SLACK_ALLOWED_USERS?.match(/[^\s,]+/g) ?? []).filter((user) => user !== "0");
  const notAnId = users.find((user) => !/^[A-Z\d]+$/.test(user));
  if (notAnId !== undefined) {
    throw new Error(
      `SLACK_ALLOWED_USERS takes member ids such as U012AB3CD, and ${JSON.stringify(notAnId)} is none. ` +
        "Set it to 0 and write to the bot, which will tell you your id.",
    );
  }
  return { botToken: token("SLACK_BOT_TOKEN", "xoxb-"), appToken: token("SLACK_APP_TOKEN", "xapp-"), apiUrl, users };
}

function token(name: string, prefix: string): string {
  const value = process.env[name]?.trim() ?? "";
  // `golem check` stands in for a missing setting with digits.
  if (/^\d+$/.test(value) || (value.startsWith(prefix) && /^[\w-]+$/.test(value))) return value;
  throw new Error(`${name} must be the token alone, which starts with ${prefix}. Copy it again.`);
}
