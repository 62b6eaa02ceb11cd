import { WebAPIPlatformError, WebAPIRateLimitedError, type WebClientOptions } from "@slack/web-api";
import { SendError } from "golem-agent-sdk";

const TIMEOUT_MS = 30_000;
const BAD_TOKEN = ["invalid_auth", "not_authed", "account_inactive", "token_revoked", "token_expired"];
const PASSING = ["internal_error", "fatal_error", "service_unavailable", "request_timeout", "ratelimited"];

/** Each call is one attempt. The library's own retries would go on after a message is no longer wanted. */
export function clientOptions(slackApiUrl: string, timeout = TIMEOUT_MS): WebClientOptions {
  return { slackApiUrl, timeout, retryConfig: { retries: 0 }, rejectRateLimitedCalls: true };
}

/** Slack's name for why it refused a call, such as `channel_not_found`. */
export function refusalOf(error: unknown): string | undefined {
  return error instanceof WebAPIPlatformError ? error.data.error : undefined;
}

export function isBadToken(error: unknown): boolean {
  return BAD_TOKEN.includes(refusalOf(error) ?? "");
}

/** Says whether a message is worth sending again, and when. A refused token is: its owner can mend that. */
export function asSendError(error: unknown): unknown {
  if (error instanceof WebAPIRateLimitedError) {
    return new SendError("Slack asks to slow down", { retryAfter: error.retryAfter * 1000 });
  }
  const refusal = refusalOf(error);
  return !refusal || isBadToken(error) || PASSING.includes(refusal) ? error : new SendError(`Slack says ${refusal}`);
}
