import { timingSafeEqual } from "node:crypto";
import type { IncomingHttpHeaders } from "node:http";

const LOOPBACK_HOST = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i;

/** Checks an `Authorization` header in a time that depends on neither the token's content nor its length. */
export function bearerCheck(token: string): (header: string | undefined) => boolean {
  const expected = Buffer.from(`Bearer ${token}`, "latin1");
  return (header = "") => {
    const given = Buffer.from(header, "latin1");
    const sameLength = given.length === expected.length;
    return timingSafeEqual(sameLength ? given : expected, expected) && sameLength;
  };
}

/** A browser names the page's origin; a page that has rebound its own name to loopback shows in `Host`. */
export function comesFromWebPage(headers: IncomingHttpHeaders): boolean {
  return "origin" in headers || "sec-fetch-site" in headers || !LOOPBACK_HOST.test(headers.host ?? "localhost");
}
